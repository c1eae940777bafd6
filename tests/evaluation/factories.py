"""Made-up ratings and page helpers that the tests of this app share."""

from urllib.parse import urlencode

from django.urls import reverse
from lxml import html

from core.campus.models import Course, TeachingClass, Term, User
from core.spreadsheets import load_book
from core.uploads import pipeline
from core.uploads.models import Upload
from evaluation.models import Round
from evaluation.notices import get_notices
from evaluation.services import schemes
from tests.support.helpers import get_text, preview_upload, run_queued_jobs, submit_preview, to_csv
from tests.support.ratings import TERM, make_ratings_table

# Every judgment agrees with the weights 8 : 4 : 2 : 1.
HALVING = {"0-1": "2", "0-2": "4", "0-3": "8", "1-2": "2", "1-3": "4", "2-3": "2"}
CONTRADICTING = HALVING | {"0-3": "1/8"}


def build_url(name, *arguments, **query):
    return f"{reverse(f'evaluation:{name}', args=arguments)}?{urlencode(query)}".rstrip("?")


def get_form_data(client, url):
    """Return the current values of a page's form, to post after a concurrent change."""
    (form, *_) = html.fromstring(client.get(url).content.decode()).xpath("//main//form")
    return dict(form.form_values())


def get_upload_text(client, upload):
    return get_text(client.get(upload.get_absolute_url()))


def add_ratings(client, *classes):
    """Upload `classes` in the mode "add", and confirm the preview unless it is refused."""
    upload = preview_upload(client, "ratings", make_ratings_table(*classes), term=TERM)
    submit_preview(client, upload, "again", mode="add")
    return submit_preview(client, upload, "confirm") if upload.status == "previewed" else upload


def undo_upload(client, upload):
    response = client.post(reverse("uploads:undo", args=[upload.pk]), follow=True)
    run_queued_jobs()
    return get_text(response)


def get_notice_texts(user):
    return [notice.text for notice in get_notices(user)]


def build_cell_data(judgments):
    return {f"cell-{cell}": value for cell, value in judgments.items()}


def get_classroom_tree():
    return schemes.get_builtin_scheme().latest.tree


def get_child_weights(group):
    return [child.weight for child in group.children]


def store_ratings(rows, term=TERM, **options):
    """Store and score `rows` as an upload by the office, without going through the pages."""
    owner = User.objects.get(username="office")
    upload = Upload.objects.create(
        kind="ratings", file_name="file.csv", owner=owner, options={"term": term, **options}
    )
    pipeline.commit_import(upload, pipeline.parse_upload(upload, load_book(to_csv(rows))))
    run_queued_jobs()
    return upload


def create_rated_round(term=TERM):
    """Five students give one teacher 5 for attitude, and 3 for the seven other indicators."""
    header = ["工号", "教学班", *(leaf.name for leaf in get_classroom_tree().leaves)]
    store_ratings([header, *[["teacher", "A1", *[5] * 3, *[3] * 7]] * 5], term=term)
    return Round.objects.get(term__code=term)


def get_score(round_):
    return round_.result_versions.latest("number").results.get(teacher__username="teacher").score


def mark_published(round_):
    Round.objects.filter(pk=round_.pk).update(has_been_published=True)


def create_class(teacher, term=TERM, name="1班"):
    course, _ = Course.objects.get_or_create(
        code=f"V{teacher.college_id}", name="Optics", college=teacher.college
    )
    term = Term.objects.get_or_create_by_code(term)
    teaching_class = TeachingClass.objects.create(term=term, course=course, name=name, enrolment=40)
    teaching_class.teachers.add(teacher)
    return teaching_class
