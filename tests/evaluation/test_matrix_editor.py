import pytest
from lxml import html

from evaluation.calculation import ahp_weights
from evaluation.services import schemes
from tests.evaluation.factories import (
    CONTRADICTING,
    HALVING,
    build_cell_data,
    build_url,
    create_rated_round,
    get_child_weights,
    get_classroom_tree,
    get_form_data,
    get_score,
    mark_published,
)
from tests.support.helpers import get_text, run_queued_jobs, submit_form


def build_editor_url(group=""):
    return build_url("scheme-matrix", schemes.get_builtin_scheme().pk, group=group)


def post_live_preview(client, judgments, **extra_data):
    data = get_form_data(client, build_editor_url()) | build_cell_data(judgments) | extra_data
    response = client.post(build_editor_url(), data, headers={"HX-Request": "true"})
    return html.fromstring(response.content.decode())


def extract_text(part):
    return " ".join(" ".join(part.itertext()).split())


def test_typing_shows_weights_and_reciprocals_and_stores_nothing(office):
    before = get_classroom_tree()
    fragment = post_live_preview(office, HALVING | {"0-1": "２", "2-3": "2/1"})
    assert "Attitude 53.33% Content 26.67% Method 13.33% Effect 6.67% CR 0.000" in extract_text(
        fragment
    )
    reciprocals = [span.text for span in fragment.xpath("//span[starts-with(@id, 'reciprocal')]")]
    assert reciprocals == ["1/2", "1/4", "1/8", "1/2", "1/4", "1/2"]
    assert get_classroom_tree() == before


def test_a_rounded_fraction_is_the_fraction(office):
    assert (
        post_live_preview(office, {"0-1": "0.33"}).get_element_by_id("reciprocal-cell-0-1").text
        == "3"
    )


def test_a_cell_off_the_scale_is_named_and_blocks_adoption(office):
    page = get_text(
        submit_form(office, build_editor_url(), "adopt", **build_cell_data(HALVING | {"1-2": "12"}))
    )
    assert "Content against Method This is not a judgment from 1/9 to 9." in page
    assert get_classroom_tree().basis is None


def test_too_few_judgments_name_a_pair_to_judge(office):
    page = get_text(
        submit_form(
            office, build_editor_url(), "adopt", **build_cell_data({"0-1": "3", "2-3": "3"})
        )
    )
    assert "nothing links “Attitude” to “Method”" in page
    assert get_classroom_tree().basis is None


def test_inconsistent_weights_are_not_adopted_and_the_worst_judgment_is_named(office):
    page = get_text(
        submit_form(office, build_editor_url(), "adopt", **build_cell_data(CONTRADICTING))
    )
    assert "Weights can be adopted only when it is under 0.10." in page
    assert "reconsider “Attitude” against “Effect” is 1/8. At 8, CR would be 0.000." in page
    assert get_child_weights(get_classroom_tree()) == pytest.approx([0.3, 0.3, 0.2, 0.2])


def test_the_table_of_ri_decides_a_close_case_and_is_stored_with_the_method(office):
    borderline = build_cell_data({"0-1": "1", "0-2": "1", "1-2": "2.7"}) | {"method": "geometric"}
    submit_form(office, build_editor_url("1"), "adopt", random_index="donegan-dodd", **borderline)
    assert get_classroom_tree().nodes["1"].basis is None
    page = get_text(
        submit_form(office, build_editor_url("1"), "adopt", random_index="saaty-1980", **borderline)
    )
    assert "CR 0.095 · Geometric means of the rows · RI saaty-1980" in page
    assert get_form_data(office, build_editor_url("1")).items() >= borderline.items()


def test_a_ratio_that_passes_is_never_shown_as_the_limit():
    assert [ahp_weights.format_cr(cr) for cr in (0.0999, 0.1)] == ["0.099", "0.100"]


def test_adopting_rescores_unpublished_rounds_and_leaves_published_ones(office):
    old, new = create_rated_round("2025-2026-2"), create_rated_round()
    mark_published(old)
    assert "scored again: 2026-2027-1 Teaching evaluation." in get_text(
        office.get(build_editor_url())
    )
    page = get_text(submit_form(office, build_editor_url(), "adopt", **build_cell_data(HALVING)))
    run_queued_jobs()
    assert (
        "The scheme is now at version 2. These rounds use it: 2026-2027-1. "
        "Published rounds keep their version."
    ) in page
    assert [get_score(old), get_score(new)] == [72, 81.33]  # 100 × 8/15 + 60 × 7/15
    first = office.get(build_url("scheme-version", schemes.get_builtin_scheme().pk, 1))
    assert "older version" in get_text(first)
    assert "Attitude Weights entered directly 30.00% 30.00%" in get_text(first)


def test_weights_adopted_meanwhile_are_not_overwritten(office):
    stale_data = get_form_data(office, build_editor_url())
    submit_form(office, build_editor_url(), "adopt", **build_cell_data(HALVING))
    response = office.post(
        build_editor_url(), stale_data | build_cell_data(dict.fromkeys(HALVING, "1"))
    )
    assert "Someone changed this group" in get_text(response)
    assert get_child_weights(get_classroom_tree()) == pytest.approx(
        [8 / 15, 4 / 15, 2 / 15, 1 / 15]
    )


def test_judgments_typed_before_a_reordering_are_not_applied_to_other_indicators(office):
    stale_data = get_form_data(office, build_editor_url())
    submit_form(
        office,
        build_url("scheme-edit", schemes.get_builtin_scheme().pk),
        "save",
        **{"3-position": 1},
    )
    response = office.post(build_editor_url(), stale_data | build_cell_data(HALVING))
    assert "indicators have just changed" in get_text(response)
    assert get_child_weights(get_classroom_tree()) == pytest.approx([0.2, 0.3, 0.3, 0.2])


def test_a_level_s_matrices_count_by_their_groups_weights(office):
    submit_form(office, build_editor_url(), "adopt", **build_cell_data(HALVING))
    submit_form(
        office,
        build_editor_url("1"),
        "adopt",
        **build_cell_data({"0-1": "1", "0-2": "1", "1-2": "2.7"}),
    )
    page = submit_form(
        office,
        build_editor_url("2"),
        "adopt",
        **build_cell_data({"0-1": "1", "0-2": "1", "1-2": "1"}),
    )
    ci = (2.7 ** (1 / 3) + 2.7 ** (-1 / 3) - 2) / 2
    assert dict(ahp_weights.compute_level_crs(get_classroom_tree())) == pytest.approx(
        {1: 0, 2: 8 * ci / (12 * 0.58)}
    )
    assert "CR of level 2 0.064 Consistent" in get_text(page)


def test_weights_from_too_few_pairs_for_a_cr_are_never_called_consistent(office):
    chain = {"0-1": "9", "1-2": "1/9", "2-3": "5"}
    preview = extract_text(post_live_preview(office, chain))
    assert "Too few pairs to check consistency" in preview
    page = get_text(submit_form(office, build_editor_url(), "adopt", **build_cell_data(chain)))
    assert "CR — · Logarithmic least squares · RI saaty-1980 · Pairs not judged: 3" in page
    assert "0.000" not in preview + page
    assert list(ahp_weights.compute_level_crs(get_classroom_tree())) == []
