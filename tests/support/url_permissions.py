"""Every address of the site, and who may use it. A name with `other_` is a stranger from Arts."""

from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from core.accounts import tokens
from core.accounts.students.tokens import issue_links
from core.campus.models import Role, User
from grading.queries.comments import compute_allegation_key


def in_both_colleges(*roles):
    return {name for role in roles for name in (role, f"other_{role}")}


NOBODY = set()
STAFF = in_both_colleges(*Role.values)
STUDENTS = in_both_colleges("student")
PUBLIC = STAFF | STUDENTS | {"anonymous"}
OFFICE = in_both_colleges("office")
OVERSEERS = in_both_colleges("office", "college")
UPLOADERS = in_both_colleges("office", "college", "teacher")
MAIL_READERS = UPLOADERS | in_both_colleges("counsellor")
CASE_READERS = in_both_colleges("office", "college", "counsellor")
OWN_OVERSEERS = OFFICE | {"college"}
OWN_TEACHERS = OWN_OVERSEERS | {"teacher"}


def build_permission_table(sample):
    """By each URL's name: who gets an answer from it, and its address in this sample."""
    rows = [
        *_project_urls(sample),
        *_api_urls(sample),
        *_student_urls(sample),
        *_survey_urls(sample),
        *_roster_urls(sample),
        *_evaluation_urls(sample),
        *_visit_urls(sample),
        *_grading_urls(sample),
        *_predictor_urls(sample),
    ]
    return {
        name: (allowed, _build_url(name, arguments))
        for names, allowed, *arguments in rows
        for name in _expand_names(names)
    }


def _build_url(name, arguments):
    """Return the URL for path `arguments`, of which a dict at the end is the query."""
    query = arguments[-1] if arguments and isinstance(arguments[-1], dict) else None
    path_arguments = arguments[:-1] if query else arguments
    return reverse(name, args=[getattr(item, "pk", item) for item in path_arguments], query=query)


def _expand_names(names):
    namespace, colon, rest = names.rpartition(":")
    return [f"{namespace}{colon}{name}" for name in rest.split()]


def _api_urls(sample):
    term = {"term": sample.teaching_class.term.code}
    yield "api-tokens", OFFICE
    yield "revoke-api-token", OFFICE, 0
    yield "api:api-root", NOBODY
    yield "api:openapi-json openapi-view", PUBLIC
    yield "api:token", STAFF
    yield "api:results", UPLOADERS, term
    yield "api:yearly-results", UPLOADERS, {"year": sample.year.academic_year}
    yield "api:forecasts", MAIL_READERS, term
    yield "api:participation term-forecasts credit-warnings", CASE_READERS, term
    yield "api:importers uploads", UPLOADERS | in_both_colleges("expert")
    yield "api:create-upload", OVERSEERS, "ratings"
    yield "api:upload preview confirm abandon undo", OFFICE | {"teacher"}, sample.upload
    yield "api:error-report", {"college"}, sample.refused


def _student_urls(sample):
    [link] = issue_links([sample.student.pk], timezone.now() + timedelta(days=1), "").values()
    yield "accounts:student-home student-sign-out", STUDENTS
    yield "accounts:student-sign-in", PUBLIC
    yield "accounts:student-link", PUBLIC, link.split("/")[-2]


def _survey_urls(sample):
    survey, feedback = sample.survey, sample.feedback
    yield "surveys:questionnaire", {"student"}, survey.classes.get()
    yield "surveys:list", CASE_READERS
    yield "surveys:new", OFFICE
    yield "surveys:survey", OVERSEERS, survey
    yield "surveys:rates", OVERSEERS, survey, "class"
    yield "surveys:students unfinished", CASE_READERS, survey
    yield "surveys:edit delete open extend slips", OFFICE, survey
    yield "surveys:preview", OFFICE, survey, survey.questionnaires.first().assignment
    yield "surveys:qr-code", OWN_TEACHERS, survey.classes.get()
    yield "surveys:own new-feedback", in_both_colleges("teacher")
    yield "surveys:allegations", OFFICE
    yield "surveys:allegation", OFFICE, sample.feedback_allegation
    yield "surveys:feedback close", {"teacher"}, feedback


def _project_urls(sample):
    yield "health set_language", PUBLIC
    yield "home", STAFF
    yield "erasure", OFFICE
    yield "status:status", OFFICE
    yield "status:retry", OFFICE, sample.run.job
    yield "demo:enter files", NOBODY
    yield "uploads:history", UPLOADERS | in_both_colleges("expert")
    yield "uploads:new", OVERSEERS, "ratings"
    yield "uploads:upload abandon undo", OFFICE | {"teacher"}, sample.upload
    yield "uploads:marked-rows", {"college"}, sample.refused
    yield "uploads:pending", OFFICE
    yield "uploads:remove-pending", OFFICE, sample.users.expert
    yield "training:subjects", UPLOADERS
    yield "training:subject", OWN_TEACHERS, "marks", sample.model.subject
    yield "training:cancel", OWN_TEACHERS, sample.run
    yield "training:activate", OWN_TEACHERS, sample.model
    yield "outbox:messages stopped", MAIL_READERS
    yield "outbox:message", OWN_TEACHERS | {"counsellor"}, sample.mail
    yield "outbox:settings channels", OFFICE
    yield "outbox:messenger messenger-ids", OFFICE, "wecom"
    yield "outbox:end-exclusion", OWN_TEACHERS, sample.exclusion
    yield "outbox:end-opt-out", OWN_TEACHERS | {"counsellor"}, sample.opt_out
    yield "outbox:opt-out", PUBLIC, sample.mail.token


def _roster_urls(sample):
    users = sample.users
    *_, pk, token = (
        tokens.INVITATION_TOKENS.build_path(User.objects.get(username="T0")).strip("/").split("/")
    )
    yield "accounts:sign-in reset", PUBLIC
    yield "accounts:sign-out password", STAFF
    yield "accounts:sign-on-settings", OFFICE
    yield "accounts:cas-login cas-callback oidc-login oidc-callback", NOBODY  # none is configured
    yield "accounts:setup", NOBODY, "guessed"
    yield "accounts:choose-password", PUBLIC, pk, token
    yield "roster:people students classes courses", OVERSEERS
    yield "search", CASE_READERS
    yield "roster:logo", PUBLIC
    yield "roster:invitations institution campus audit merge-staff merge-students", OFFICE
    yield "roster:new-person new-student new-class new-course new-college new-term", OFFICE
    yield "roster:person account", OFFICE, users.teacher
    yield "roster:student", OFFICE, sample.student
    yield "roster:class", OFFICE, sample.teaching_class
    yield "roster:course", OFFICE, sample.course
    yield "roster:college", OFFICE, users.science
    yield "roster:term", OFFICE, sample.round.term


def _evaluation_urls(sample):
    of_a_scheme = "scheme-rename scheme-delete scheme-edit scheme-matrix scheme-experts scheme-ask"
    yield "evaluation:schemes scheme-new", OFFICE
    yield f"evaluation:scheme scheme-experts-group {of_a_scheme}", OFFICE, sample.scheme
    yield "evaluation:scheme-version scheme-export scheme-copy", OFFICE, sample.scheme, 1
    yield "evaluation:withdraw-matrix", OFFICE, sample.matrix
    yield (
        "evaluation:requests",
        in_both_colleges("expert", "supervisor", "peer", "leader", "teacher"),
    )
    yield "evaluation:expert-matrix", {"expert"}, sample.matrix
    yield "evaluation:observation", {"teacher"}, sample.self_assignment, sample.users.teacher
    yield "evaluation:round-schemes round-observations round-grades", OFFICE, sample.draft
    yield "evaluation:enter-grades", OFFICE, sample.draft
    yield "evaluation:round-ask", OFFICE, sample.draft, "supervisor"
    yield "evaluation:upgrade-assignment", OFFICE, sample.use, 1
    yield "evaluation:remove-assignment", OFFICE, sample.use
    yield "evaluation:withdraw", OFFICE, sample.observation
    yield "evaluation:remove-grade", OFFICE, sample.grade
    yield "evaluation:staff-picker", OFFICE, "teacher", "teachers"
    yield "evaluation:effects", UPLOADERS
    yield "evaluation:effect", OWN_TEACHERS, sample.teaching_class


def _visit_urls(sample):
    visit, observers = sample.visit, {"supervisor", "peer", "leader"}
    visitors = in_both_colleges(*observers, "teacher")
    yield "evaluation:visits", OVERSEERS | visitors
    yield "evaluation:visit-classes", visitors
    yield "evaluation:new-visit", observers, visit.teaching_class, visit.teacher
    yield "evaluation:visit delete-visit", OWN_OVERSEERS | {"supervisor"}, visit
    yield "evaluation:edit-visit", {"supervisor"}, sample.observation
    yield "evaluation:advice", in_both_colleges("teacher")
    yield "evaluation:advice-reply", {"teacher"}, visit
    yield "evaluation:assign-classes quota-progress coverage", OVERSEERS
    yield "evaluation:assign-visit", OWN_OVERSEERS, visit.teaching_class, visit.teacher
    yield "evaluation:quotas new-quota", OFFICE
    yield "evaluation:quota quota-members delete-quota", OFFICE, sample.quota


def _grading_urls(sample):
    teacher = sample.users.teacher
    yield "grading:new-year", OFFICE
    yield "grading:year-rule", OFFICE, sample.year
    yield "grading:provision", OFFICE, sample.year, teacher, "veto"
    yield "grading:year-history", OVERSEERS
    yield "grading:rounds years", OVERSEERS
    yield "grading:new-round certificates issue-certificates print-certificates", OFFICE
    yield "grading:certificate", OFFICE, sample.certificate.serial
    yield "grading:sign-off", in_both_colleges("college"), sample.draft
    yield "grading:latest-analysis latest-appeals", OVERSEERS
    yield "grading:analysis analysis-indicators analysis-sources", OVERSEERS, sample.round
    yield "grading:analysis-classes", OVERSEERS, sample.round
    yield "grading:analysis-groups", OVERSEERS, sample.round, "course"
    yield "grading:score-bands sensitivity", OFFICE, sample.round
    yield "grading:results versions decisions comments appeals printout", OVERSEERS, sample.round
    yield "grading:rule request-draft discard-draft review publish make-final", OFFICE, sample.draft
    yield "grading:delete-round", OFFICE, sample.round
    yield "grading:decide", OWN_OVERSEERS, sample.round, teacher
    yield "grading:resolve-decision", OFFICE, sample.decision
    yield "quality-report", OVERSEERS, sample.round
    yield "grading:latest-comments", OVERSEERS
    yield "grading:review-comments comment-topics", OVERSEERS, sample.round
    yield "grading:allegations", OFFICE, sample.round
    yield "grading:allegation", OFFICE, sample.round, compute_allegation_key(sample.allegation.pk)
    yield "grading:word-lists new-topic", OFFICE
    yield "grading:word-list", OFFICE, "abuse"
    yield "grading:hide-comment", OWN_OVERSEERS, sample.round, sample.comment
    yield "grading:new-appeal", {"teacher"}, sample.round
    yield "grading:appeal", OWN_OVERSEERS, sample.appeal
    yield "grading:report", OWN_TEACHERS, sample.round, teacher
    yield "grading:plans", UPLOADERS
    yield "grading:plan-rule", OFFICE
    yield "grading:plan", OWN_TEACHERS, sample.plan
    yield "grading:confirm-plan dismiss-plan plan-talk close-plan", OWN_OVERSEERS, sample.plan
    yield "grading:delete-plan-talk", OWN_OVERSEERS, sample.plan, 1
    yield "grading:plan-measures", {"teacher"}, sample.plan
    yield "grading:erase-plan", OFFICE, sample.plan
    yield "grading:own", in_both_colleges("teacher")


def _predictor_urls(sample):
    in_class = sample.teaching_class, sample.student
    yield "predictor:credit-warnings term-forecasts", CASE_READERS
    yield "predictor:credit-documents", CASE_READERS, "student"
    yield "predictor:credit-warning", OWN_OVERSEERS | {"counsellor"}, sample.credit_warning
    yield "predictor:confirm-credit-warnings", OVERSEERS
    yield "predictor:compute-credit-warnings credit-rule credit-rule-file", OFFICE
    yield "predictor:my-credits", STUDENTS
    yield "predictor:classes", UPLOADERS
    yield (
        "predictor:class retry corrections columns release weights",
        OWN_TEACHERS,
        sample.teaching_class,
    )
    yield "predictor:student stop-mail", OWN_TEACHERS | {"counsellor"}, *in_class
    yield "predictor:marks", OWN_TEACHERS, *in_class
    yield "predictor:confirm-class", OWN_OVERSEERS, sample.teaching_class
    yield "predictor:students", {"counsellor", "other_counsellor"}
    yield "predictor:cases case-completion student-files at-risk", CASE_READERS
    yield "predictor:courses upload-reminders", OVERSEERS
    yield "predictor:course-rules back-test", OWN_TEACHERS, sample.course
    yield "predictor:rules wordings", OFFICE
    yield "predictor:wording", OFFICE, "warning", "en"
    yield "predictor:case", OWN_OVERSEERS | {"counsellor"}, sample.case
    yield "predictor:close-case consent letter record-talk", {"counsellor"}, sample.case
    yield "predictor:edit-talk", {"counsellor"}, sample.case, sample.talk
    yield "predictor:student-file", OWN_OVERSEERS | {"counsellor"}, sample.student
    yield "predictor:open-case", {"counsellor"}, sample.student
