"""What the office sees is what is stored and published, after any sequence of actions.

The machine acts through the pages, and keeps its own record of what they should show.
"""

import pytest
from django.db import transaction
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from evaluation.services.rounds import open_round
from grading.models import Result
from tests.grading.helpers import (
    OWN_REPORT_URL,
    build_threshold_fields,
    build_url,
    decide_grade,
    get_table_rows,
    move_teacher,
    preview_rule,
    undo_upload,
)
from tests.support.helpers import run_queued_jobs, submit_form, upload_file
from tests.support.ratings import TERM, make_ratings_table, make_responses

TEACHERS = ["teacher", "other_teacher"]
GRADES = ["excellent", "good", "average", "pass", "fail"]
POINTS = {"优秀": 95, "良好": 85, "中等": 75}
THRESHOLDS = st.sampled_from([(90, 80, 70, 60), (98, 88, 78, 68), (80, 70, 60, 50)])
CLASS_RATINGS = st.tuples(
    st.sampled_from(list(POINTS)), st.sampled_from([["Kind", "Rude"], ["Rude", "Late"]])
)
RATINGS_FILES = st.dictionaries(st.sampled_from(TEACHERS), CLASS_RATINGS, min_size=1)
INDEXES = st.integers(0, 5)
EXAMPLE_COUNT, STEP_COUNT = 4, 14


def select_item(items, index):
    return items[index % len(items)]


class RoundMachine(RuleBasedStateMachine):
    def __init__(self, users, clients):
        super().__init__()
        self.savepoint = transaction.savepoint_create()
        self.users, self.clients, self.office = users, clients, clients["office"]
        self.round = open_round(TERM)
        self.upload_count = 0
        self.uploads = []
        self.thresholds = (90, 80, 70, 60)
        self.decisions = {}
        self.colleges = {"teacher": "Science", "other_teacher": "Arts"}
        self.are_colleges_pinned = False
        self.is_discarded = False
        self.hidden, self.released = set(), set()
        self.published = None
        self.published_rows = []
        self.published_decisions = {}
        self.published_comments = set()
        self.retained_comments = set()

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    def get_page(self, name):
        return self.office.get(build_url(name, self.round)).context

    def get_expected_results(self):
        """Return (score, grade, college) by teacher, as the results page should show them."""
        if self.is_discarded:
            return self.published
        results = {}
        for _upload, ratings in self.uploads:
            for number, (answer, _texts) in ratings.items():
                score = POINTS[answer]
                computed_grade = GRADES[sum(score < threshold for threshold in self.thresholds)]
                grade, college = self.decisions.get(number, computed_grade), self.colleges[number]
                if self.are_colleges_pinned and number in self.published:
                    college = self.published[number][2]
                results[number] = (None if grade == "exempt" else score, grade, college)
        return results

    def get_current_comments(self):
        """Return (teacher, text) for the comments of each teacher's latest stored upload."""
        latest = {
            number: texts
            for _upload, ratings in self.uploads
            for number, (_answer, texts) in ratings.items()
        }
        return {(number, text) for number, texts in latest.items() for text in texts}

    def get_published_rows(self):
        results = Result.objects.exclude(version__published=None).order_by("pk")
        return list(results.values_list("teacher", "college", "score", "grade", "breakdown"))

    @initialize(ratings=RATINGS_FILES)
    def publish_first_version(self, ratings):
        self.upload(ratings)
        self.publish()

    @rule(ratings=RATINGS_FILES)
    def upload(self, ratings):
        self.upload_count += 1  # each file has another number of responses, so none is a repeat
        classes = []
        for number, (answer, texts) in ratings.items():
            classes.append(make_responses(number, [answer] * (4 + self.upload_count)))
            for response, text in zip(classes[-1], texts, strict=False):
                response[-1] = text
        upload = upload_file(self.office, "ratings", make_ratings_table(*classes), term=TERM)
        self.uploads.append((upload, ratings))
        self.is_discarded = False

    @precondition(lambda self: self.uploads)
    @rule(index=INDEXES)
    def undo(self, index):
        upload, _ratings = self.uploads.pop(index % len(self.uploads))
        undo_upload(self.office, upload)
        stored_comments = self.retained_comments | {
            (number, text)
            for _upload, ratings in self.uploads
            for number, (_answer, texts) in ratings.items()
            for text in texts
        }
        self.hidden &= stored_comments
        self.released &= stored_comments
        self.is_discarded = False

    @rule(previewed=THRESHOLDS, edited=st.none() | THRESHOLDS)
    def change_rule(self, previewed, edited):
        typed = edited or previewed
        preview_rule(self.office, self.round, **build_threshold_fields(*previewed))
        url = build_url("rule", self.round)
        response = submit_form(self.office, url, "adopt", **build_threshold_fields(*typed))
        run_queued_jobs()
        if typed == previewed:
            self.thresholds, self.is_discarded = typed, False
        else:
            assert [
                band["min_score"] for band in response.context["editor"].grades.table.initial
            ] == [*typed, None]

    @precondition(lambda self: self.get_expected_results())
    @rule(index=INDEXES, grade=st.sampled_from(["exempt", "fail"]))
    def decide(self, index, grade):
        number = select_item(sorted(self.get_expected_results()), index)
        decide_grade(self.office, self.round, number, grade)
        self.decisions[number], self.is_discarded = grade, False

    @rule(number=st.sampled_from(TEACHERS))
    def move_teacher(self, number):
        college = self.users.arts if self.colleges[number] == "Science" else self.users.science
        move_teacher(getattr(self.users, number), college)
        self.colleges[number] = college.name

    @rule(index=INDEXES)
    def toggle_comment(self, index):
        if comments := list(self.get_page("comments")["table"].data):
            comment = select_item(comments, index)
            button = "show" if comment.hidden else "hide"
            self.office.post(build_url("hide-comment", self.round, comment.pk), {button: ""})
            self.hidden ^= {(comment.ratings.teacher.username, comment.text)}

    @rule()
    def release_comments(self):
        page = self.get_page("comments")
        self.released |= {(row.ratings.teacher.username, row.text) for row in page["table"].data}
        form_data = page["form"].initial | {"marks_are_in": "on"}
        self.office.post(build_url("comments", self.round), form_data)

    @precondition(lambda self: self.round.result_versions.filter(published=None).exists())
    @rule(concurrent_ratings=RATINGS_FILES)
    def publish_after_concurrent_upload(self, concurrent_ratings):
        form_data, previous_rows = self.get_page("publish")["form"].initial, self.published_rows
        self.upload(concurrent_ratings)
        self.submit_publication(form_data)
        assert self.published_rows == previous_rows

    def submit_publication(self, form_data):
        results = self.get_expected_results()
        published_versions = self.round.result_versions.exclude(published=None)
        version_count = published_versions.count()
        self.office.post(build_url("publish", self.round), form_data | {"reason": "Corrected"})
        if published_versions.count() > version_count:
            self.published, self.published_rows = results, self.get_published_rows()
            self.published_comments = self.get_current_comments()
            self.retained_comments |= self.published_comments
            self.published_decisions = {
                number: grade for number, grade in self.decisions.items() if number in results
            }

    @precondition(lambda self: self.round.result_versions.filter(published=None).exists())
    @rule()
    def publish(self):
        self.submit_publication(self.get_page("publish")["form"].initial)
        assert self.published == self.get_expected_results()

    @precondition(lambda self: self.round.result_versions.filter(published=None).exists())
    @rule()
    def discard_draft(self):
        submit_form(self.office, build_url("results", self.round), "discard")
        self.is_discarded = self.are_colleges_pinned = True

    @precondition(lambda self: self.published)
    @rule(index=INDEXES)
    def rescore_after_discarded_move(self, index):
        self.move_teacher(select_item(sorted(self.published), index))
        if self.round.result_versions.filter(published=None).exists():
            self.discard_draft()
        self.office.post(build_url("request-draft", self.round))
        run_queued_jobs()
        self.is_discarded = False

    @invariant()
    def check_results_page(self):
        page, expected = self.get_page("results"), self.get_expected_results()
        assert {
            result.teacher.username: (result.score, result.grade, result.college.name)
            for result in page["table"].data
        } == expected
        changed = {
            number for number in TEACHERS if expected.get(number) != self.published.get(number)
        }
        if page["version"].is_public:
            assert not changed
        else:
            assert changed <= {row["teacher"] for row in page["changes"].teachers}
            assert not page["changes"].causes[0].startswith("Other data")

    @invariant()
    def check_published_versions(self):
        assert self.get_published_rows() == self.published_rows

    @invariant()
    def check_decisions_page(self):
        table = self.get_page("decisions")["table"]
        assert {
            decision.teacher.username: decision.grade
            for decision, (status,) in zip(table.data, get_table_rows(table, "status"), strict=True)
            if status in {"In force", "Withdrawn, but still in the published results"}
        } == self.published_decisions

    @invariant()
    def check_teachers_reports(self):
        table = self.get_page("comments")["table"]
        statuses = {
            (comment.ratings.teacher.username, comment.text): status
            for comment, (status,) in zip(table.data, get_table_rows(table, "status"), strict=True)
        }
        for key, status in statuses.items():
            assert (status == "Hidden") == (key in self.hidden)
            assert status.startswith("Released") == (key in self.released - self.hidden)
        results, visible_comments = {}, set()
        for number in TEACHERS:
            if report := self.clients[number].get(OWN_REPORT_URL).context.get("report"):
                result = report.result
                results[number] = (result.score, result.grade, result.college.name)
                visible_comments |= {(number, text) for text in report.comments}
        assert results == self.published
        assert visible_comments == (self.published_comments & self.released) - self.hidden
        assert visible_comments == {key for key, status in statuses.items() if status == "Released"}


@pytest.fixture
def clients(users, create_client):
    return {name: create_client(getattr(users, name)) for name in ["office", *TEACHERS]}


def test_the_invariants_hold_in_a_fixed_sequence_of_every_action(users, clients):
    """Short random runs omit some rules, so this sequence combines them explicitly."""
    machine = RoundMachine(users, clients)
    ratings = dict.fromkeys(TEACHERS, ("良好", ["Kind", "Rude"]))
    for action, *arguments in [
        (machine.publish_first_version, ratings),
        (machine.rescore_after_discarded_move, 0),
        (machine.upload, ratings),
        (machine.release_comments,),
        (machine.toggle_comment, 0),
        (machine.undo, 0),
        (machine.change_rule, (98, 88, 78, 68), (80, 70, 60, 50)),
        (machine.decide, 0, "fail"),
        (machine.discard_draft,),
        (machine.change_rule, (98, 88, 78, 68), None),
        (machine.publish_after_concurrent_upload, {"teacher": ("优秀", ["Rude", "Late"])}),
        (machine.publish,),
    ]:
        action(*arguments)
        machine.check_results_page()
        machine.check_published_versions()
        machine.check_decisions_page()
        machine.check_teachers_reports()


def test_what_the_office_sees_is_what_is_stored_and_published(users, clients):
    run_state_machine_as_test(
        lambda: RoundMachine(users, clients),
        settings=settings(
            max_examples=EXAMPLE_COUNT,
            stateful_step_count=STEP_COUNT,
            phases=[Phase.generate],  # shrinking a failure takes minutes
        ),
    )
