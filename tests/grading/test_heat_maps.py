from core.campus.models import College
from grading import charts
from tests.support.ratings import make_responses, publish_round, upload_ratings


def test_a_drafts_heat_map_excludes_the_readers_own_result(office, users, monkeypatch):
    monkeypatch.setattr(charts.charts, "build_heatmap", lambda labels, means: means)
    round_ = upload_ratings(
        office, make_responses("other_office", [2] * 5), make_responses("other_teacher", [5] * 5)
    )

    def get_means():
        version, colleges = round_.result_versions.get(), College.objects.filter(name="Arts")
        [(_, means)] = charts.build_heat_maps(version, colleges, users.other_office)
        return [set(values) for values in means.values()]

    assert get_means() == [{100}, {100}]
    publish_round(round_, users.office)
    assert get_means() == [{70}, {70}]
