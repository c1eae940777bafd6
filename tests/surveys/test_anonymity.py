"""A planted response cannot be tied to its student."""

import logging
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.db import connection

from evaluation.models import Comment
from surveys.models import Participation
from tests.support.ratings import TERM
from tests.surveys.helpers import build_answers, close_survey, open_survey, submit_answers
from xuejian.backup.dump import create_backup

PLANTED = "a distinctive remark"


def read_database():
    """Return each table's rows in physical order, with PostgreSQL's transaction ids."""
    columns = "xmin::text, *" if connection.vendor == "postgresql" else "NULL, *"
    tables = {}
    with connection.cursor() as cursor:
        for model in apps.get_models(include_auto_created=True):
            cursor.execute(f"SELECT {columns} FROM {model._meta.db_table}")
            tables[model._meta.db_table] = cursor.fetchall()
    return tables


@pytest.mark.django_db(transaction=True)
def test_nothing_ties_a_planted_response_to_its_student(
    users, teaching_class, create_client, command, tmp_path, caplog
):
    survey = open_survey()
    caplog.set_level(logging.INFO)
    before = read_database()
    for index in (4, 0, 5, 1):
        submit_answers(index, build_answers(users.teacher, 5, "ordinary"))
    submit_answers(2, build_answers(users.teacher, 1, f"{PLANTED} by 示例S0002, s0002"))

    after = read_database()
    changed_tables = {name for name in after if after[name] != before[name]}
    assert changed_tables == {
        "accounts_studenttoken",  # written at sign-in
        "surveys_participation",
        "surveys_surveyclass",
    }
    assert [name for name in after if PLANTED in str(after[name])] == ["surveys_surveyclass"]
    participations = after["surveys_participation"]
    assert len({row[0] for row in participations}) == 1
    assert [row[1] for row in participations] == [row[1] for row in before["surveys_participation"]]
    assert {field.name for field in Participation._meta.fields} == {
        *("id", "survey_class", "student", "is_done")
    }
    pool, key = survey.classes.get().responses, str(users.teacher.pk)
    assert [values[0] for values in pool["ratings"][key]] == ["1", "5", "5", "5", "5"]
    assert pool["comments"][key][1:] == ["ordinary"] * 4
    assert "0002" not in pool["comments"][key][0]

    create_backup(tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as backup:
        [name] = [name for name in backup.namelist() if PLANTED.encode() in backup.read(name)]
        assert "surveyclass" in name
        assert b"S0002" not in backup.read(name).upper()

    paths = ["", "by/cohort/", "by/class/", "by/answers/", "students/", "unfinished/"]
    urls = [survey.get_absolute_url() + path for path in paths]
    urls += ["/surveys/own/", f"/rounds/{survey.round_id}/comments/"]
    outputs = [
        client.get(url).text
        for client in map(create_client, (users.office, users.teacher))
        for url in urls
    ]
    outputs += [command.run("export", "participation", "--term", TERM).stdout, caplog.text]
    assert [output for output in outputs if PLANTED in output] == []
    assert "S0002" not in caplog.text

    close_survey(survey)
    closed = read_database()
    assert [name for name in closed if PLANTED in str(closed[name])] == ["evaluation_comment"]
    assert "0002" not in Comment.objects.get(text__contains=PLANTED).text
