import pytest

from evaluation.calculation import ahp_weights
from evaluation.calculation.tree import IndicatorNode
from evaluation.models import Scheme
from evaluation.services import rounds, scheme_editing, schemes
from tests.evaluation.factories import (
    HALVING,
    TERM,
    build_cell_data,
    build_url,
    create_rated_round,
    get_child_weights,
    get_classroom_tree,
    get_form_data,
    get_score,
)
from tests.support.helpers import get_text, run_queued_jobs, submit_form


def build_editor_url(group=""):
    return build_url("scheme-edit", schemes.get_builtin_scheme().pk, group=group)


def edit_group(client, group, changes):
    return get_text(submit_form(client, build_editor_url(group), "save", **changes))


def get_child_names(group):
    return [child.name for child in get_classroom_tree().nodes[group].children]


def test_one_save_adds_renames_reorders_and_deletes(office):
    changes = {"0-delete": "on", "1-name": "耐心", "2-position": 2, "3-name": "守时"}
    edit_group(office, "1", changes | {"3-full_marks": 20})
    group = get_classroom_tree().nodes["1"]
    assert [(child.name, child.full_marks) for child in group.children] == [
        ("要求严格", None),
        ("耐心", None),
        ("守时", 20),
    ]
    assert [child.key for child in group.children[:2]] == ["1.3", "1.2"]
    assert get_child_weights(group) == pytest.approx([1 / 3] * 3)


def test_direct_weights_are_rescaled_and_discard_the_matrix_but_renaming_does_not(office):
    submit_form(
        office,
        build_url("scheme-matrix", schemes.get_builtin_scheme().pk),
        "adopt",
        **build_cell_data(HALVING),
    )
    adopted = get_classroom_tree()
    edit_group(office, "", {"0-name": "师德"})
    assert (get_child_weights(get_classroom_tree()), get_classroom_tree().basis) == (
        get_child_weights(adopted),
        adopted.basis,
    )
    edit_group(office, "", {"0-weight": 4, "1-weight": 3, "2-weight": 1, "3-weight": 0})
    assert get_child_weights(get_classroom_tree()) == pytest.approx([0.5, 0.375, 0.125, 0])
    assert get_classroom_tree().basis is None


def test_stored_ratings_follow_an_indicator_that_is_moved_and_renamed(office):
    round_ = create_rated_round()
    edit_group(office, "1", {"0-move_to": ":4", "0-name": "备课"})
    run_queued_jobs()
    assert get_child_names("4")[-1] == "备课"
    assert get_score(round_) == 74.67  # its 5s now carry a third of 20%, beside attitude's 30%


def test_a_round_with_ratings_keeps_its_version_when_an_indicator_is_added(office):
    round_ = create_rated_round()
    page = edit_group(office, "3", {"2-name": "善用板书"})
    assert f"because they hold ratings of other indicators: {TERM}." in page
    assert len(round_.assignments.get().version.tree.leaves) == 10


def test_a_version_is_edited_in_place_until_it_is_used_and_an_unchanged_save_makes_none(office):
    edit_group(office, "", {"0-name": "甲"})
    rounds.open_round(TERM)
    edit_group(office, "", {})
    edit_group(office, "", {"0-name": "乙"})
    versions = schemes.get_builtin_scheme().versions.order_by("number")
    assert [version.tree.children[0].name for version in versions] == ["甲", "乙"]


def test_two_editors_of_different_groups_both_succeed_and_of_one_group_the_first(office):
    stale_data = {group: get_form_data(office, build_editor_url(group)) for group in ("3", "4")}
    edit_group(office, "3", {"0-name": "甲"})
    office.post(build_editor_url("4"), stale_data["4"] | {"0-name": "乙"})
    response = office.post(build_editor_url("3"), stale_data["3"] | {"1-name": "丙"}, follow=True)
    assert "Someone changed this group" in get_text(response)
    assert [get_child_names("3"), get_child_names("4")[0]] == [["甲", "启发思维"], "乙"]


def test_a_scheme_has_four_levels_and_no_fifth(office):
    edit_group(office, "1.1", {"0-name": "三级"})
    third = get_classroom_tree().nodes["1.1"].children[0].key
    edit_group(office, third, {"0-name": "四级"})
    assert get_classroom_tree().depth == 4
    assert office.get(build_editor_url(get_classroom_tree().leaves[0].key)).status_code == 404
    assert "Select a valid choice" in edit_group(office, "", {"0-move_to": ":2"})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"0-name": " 教学 内容"}, "must differ from its group and from the others"),
        ({"0-name": "要求严格"}, "must differ from its group and from the others"),
        ({"0-name": "合计"}, "would take this for a blank or a total"),
        ({f"{row}-weight": 0 for row in range(4)}, "At least one weight must be above 0."),
        ({"0-weight": "nan"}, "Enter a number."),
        ({f"{row}-delete": "on" for row in range(4)}, "needs at least one indicator"),
        ({"0-move_to": ":2", "1-delete": "on"}, "itself deleted or moved"),
        ({"0-move_to": ":2", "1-move_to": ":1"}, "itself deleted or moved"),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(office, changes, cause):
    before = get_classroom_tree()
    assert cause in edit_group(office, "", changes)
    assert get_classroom_tree() == before


def test_a_matrix_holds_two_to_fifteen_items():
    groups = [
        IndicatorNode("", "", children=(scheme_editing.create_indicator("x"),) * n)
        for n in (1, 2, 15, 16)
    ]
    assert list(map(ahp_weights.supports_matrix, groups)) == [False, True, True, False]


def test_a_copy_is_independent_and_can_be_deleted_unlike_a_built_in_scheme(office):
    original = schemes.get_builtin_scheme()
    submit_form(office, build_url("scheme-copy", original.pk, 1), name="实验课")
    copy = Scheme.objects.latest("pk")
    submit_form(office, build_url("scheme-rename", copy.pk), name="<b>实验</b>")
    assert "<b>实验</b> 10 1 0" in get_text(office.get(build_url("schemes")))
    for scheme in (original, copy):
        office.post(build_url("scheme-delete", scheme.pk))
    assert [scheme.builtin for scheme in Scheme.objects.all()] == ["classroom", "flipped"]
    assert get_classroom_tree().name == "课堂教学评价"
