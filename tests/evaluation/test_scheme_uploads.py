import json

import pytest

from evaluation.models import ExpertMatrix, Scheme
from evaluation.services import rounds, schemes
from tests.evaluation.factories import (
    HALVING,
    TERM,
    build_cell_data,
    build_url,
    create_rated_round,
    get_child_weights,
    get_classroom_tree,
    get_score,
    undo_upload,
)
from tests.support.helpers import (
    get_text,
    preview_upload,
    read_workbook_rows,
    submit_form,
    submit_preview,
    to_csv,
    upload_file,
)

UNEVEN_SCHEME = [
    ["一级指标", "二级指标", "权重", "满分"],
    ["Skill", "Speaks", 3, 20],
    ["Skill", "=Writes", 1, ""],
    ["root", "", 4, ""],
]
# In another order than the scheme's, numbered, and in two languages.
MATRIX = [
    ["", "B1 教学效果", "B2 教学方法", "Content", "Attitude"],
    ["B1 教学效果", 1, "1/2", "1/4", "1/8"],
    ["B2 教学方法", "", 1, "0.5", "1/4"],
    ["Content", "", "", 1, "1/2"],
    ["Attitude", "", "", "", 1],
]
INCONSISTENT_MATRIX = [MATRIX[0], [*MATRIX[1][:4], 8], *MATRIX[2:]]


def get_root_choice():
    return f"{schemes.get_builtin_scheme().pk}:"


def export_scheme(office, scheme):
    return office.get(build_url("scheme-export", scheme.pk, scheme.latest.number)).getvalue()


def get_preview_text(client, kind, rows, **target):
    return get_text(client.get(preview_upload(client, kind, rows, **target).get_absolute_url()))


def test_an_imported_scheme_exports_and_reads_back_the_same(office):
    upload_file(office, "scheme", UNEVEN_SCHEME, "lab.csv")
    lab = Scheme.objects.latest("pk")
    assert [
        (indicator.path, indicator.weight, indicator.full_marks)
        for indicator in lab.latest.tree.indicators
    ] == [
        (("Skill", "Speaks"), 0.375, 20),
        (("Skill", "=Writes"), 0.125, None),
        (("root",), 0.5, None),
    ]
    repeated = preview_upload(office, "scheme", export_scheme(office, lab), "lab.xlsx")
    assert (repeated.status, repeated.changes) == ("previewed", [])


def test_a_scheme_s_own_export_changes_nothing_in_it_not_even_its_matrices(office):
    submit_form(
        office,
        build_url("scheme-matrix", schemes.get_builtin_scheme().pk),
        "adopt",
        **build_cell_data(HALVING),
    )
    for scheme in Scheme.objects.all():
        repeated = preview_upload(office, "scheme", export_scheme(office, scheme), scheme=scheme.pk)
        assert (repeated.status, repeated.changes) == ("previewed", [])


def test_new_weights_from_a_file_rescore_a_round_and_undo_restores_it(office):
    round_, before, pk = create_rated_round(), get_classroom_tree(), schemes.get_builtin_scheme().pk
    template = office.post("/uploads/new/scheme/", {"scheme": pk, "template": ""})
    header, first, *rest = read_workbook_rows(template)
    upload = upload_file(office, "scheme", [header, [*first[:2], 1.1, ""], *rest], scheme=pk)
    assert get_score(round_) == 86  # 5s on 1.3 of 2.0, and 3s on the rest
    undo_upload(office, upload)
    assert (get_score(round_), get_classroom_tree()) == (72, before)


def test_undo_deletes_a_new_scheme_unless_a_round_has_taken_it(office):
    undo_upload(office, upload_file(office, "scheme", UNEVEN_SCHEME))
    assert Scheme.objects.count() == 2
    upload = upload_file(office, "scheme", UNEVEN_SCHEME)
    rounds.open_round(TERM).assignments.create(
        source="peer", version=Scheme.objects.latest("pk").latest
    )
    assert "has been used or edited since, so it stays" in undo_upload(office, upload)


def test_the_office_s_matrix_is_matched_by_name_and_adopted_once(office):
    before = get_classroom_tree()
    upload = upload_file(office, "matrix", MATRIX, group=get_root_choice())
    assert get_child_weights(get_classroom_tree()) == pytest.approx(
        [8 / 15, 4 / 15, 2 / 15, 1 / 15]
    )
    assert preview_upload(office, "matrix", MATRIX, group=get_root_choice()).changes == []
    undo_upload(office, upload)
    assert get_classroom_tree() == before


def test_a_matrix_s_template_reads_back_and_undo_keeps_later_work(office):
    template = office.post("/uploads/new/matrix/", {"group": get_root_choice(), "template": ""})
    upload = upload_file(office, "matrix", template.getvalue(), group=get_root_choice())
    assert get_child_weights(get_classroom_tree()) == pytest.approx([0.25] * 4)
    upload_file(office, "matrix", MATRIX, group=get_root_choice())
    assert "changed again since the upload" in undo_upload(office, upload)


def test_an_inconsistent_matrix_or_another_group_s_is_refused(office):
    assert "is 1/8. At 8, CR would be 0.000." in get_preview_text(
        office, "matrix", INCONSISTENT_MATRIX, group=get_root_choice()
    )
    assert "the group holds 说理透彻, 启发思维" in get_preview_text(
        office, "matrix", MATRIX, group=get_root_choice() + "3"
    )


def test_an_expert_s_file_answers_their_request_and_adopts_nothing(office, users, create_client):
    upload_file(
        office, "matrix", INCONSISTENT_MATRIX, group=get_root_choice(), expert=users.expert.pk
    )
    first, expert = ExpertMatrix.objects.values().get(), create_client(users.expert)
    upload = upload_file(expert, "matrix", MATRIX, group=get_root_choice())
    assert ["1", "4", 8] in ExpertMatrix.objects.get().judgments
    assert get_classroom_tree().basis is None
    undo_upload(expert, upload)
    assert ExpertMatrix.objects.values().get() == first
    response = expert.post(
        "/uploads/new/matrix/", {"group": get_root_choice() + "1", "template": ""}
    )
    assert "Select a valid choice" in get_text(response)


def test_undoing_an_answer_that_nobody_asked_for_leaves_no_request(office, users):
    undo_upload(
        office,
        upload_file(office, "matrix", MATRIX, group=get_root_choice(), expert=users.expert.pk),
    )
    assert not ExpertMatrix.objects.exists()


def test_the_command_prints_weights_and_exits_0_with_hints_when_inconsistent(installation):
    def run_weights(rows, *options, status=0):
        (installation.directory / "m.csv").write_bytes(to_csv(rows))
        return installation.run("weights", "m.csv", *options, status=status)

    expected_weights = dict(zip(MATRIX[0][1:], [1 / 15, 2 / 15, 4 / 15, 8 / 15], strict=True))
    options = ["--method", "column", "--random-index", "saaty-2005"]
    assert json.loads(run_weights(MATRIX, *options).stdout) == {
        "weights": pytest.approx(expected_weights),
        "lambda_max": pytest.approx(4),
        "ci": pytest.approx(0),
        "cr": pytest.approx(0),
        "consistent": True,
        "method": "column",
        "random_index": "saaty-2005",
        "hints": [],
    }
    hint = json.loads(run_weights(INCONSISTENT_MATRIX).stdout)["hints"][0]
    assert list(hint.values()) == ["B1 教学效果", "Attitude", 8, 1 / 8, pytest.approx(0)]
    assert (
        "nothing links"
        in run_weights([["", "a", "b"], ["a", 1, ""], ["b", "", 1]], status=1).stderr
    )
    assert not (installation.directory / "data").exists()


def test_an_expert_who_left_the_office_cannot_undo_its_uploads(users, create_client):
    users.expert.set_roles(["expert", "office"])
    client = create_client(users.expert)
    adopted = upload_file(client, "matrix", MATRIX, group=get_root_choice())
    answered = upload_file(
        client, "matrix", MATRIX, group=get_root_choice(), expert=users.other_expert.pk
    )
    users.expert.set_roles(["expert"])
    for upload in (adopted, answered):
        assert "may no longer change" in undo_upload(client, upload)
    assert get_classroom_tree().basis is not None
    assert ExpertMatrix.objects.count() == 1


def test_a_matrix_does_not_overwrite_weights_adopted_after_its_preview(office):
    upload = preview_upload(office, "matrix", MATRIX, group=get_root_choice())
    url = build_url("scheme-matrix", schemes.get_builtin_scheme().pk)
    submit_form(office, url, "adopt", **build_cell_data(dict.fromkeys(HALVING, "1")))
    assert submit_preview(office, upload, "confirm").status == "previewed"
    assert get_child_weights(get_classroom_tree()) == pytest.approx([0.25] * 4)


def test_a_scheme_over_the_limit_is_refused(office):
    rows = [["一级指标", "权重"], *([f"Question {number}", 1] for number in range(1001))]
    assert "at most 1,000 rated indicators" in get_preview_text(office, "scheme", rows)
