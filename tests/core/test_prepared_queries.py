from core.campus.models import User
from core.prepared_queries import IdPlaceholder, PreparedQuery


def test_a_query_is_built_once_and_reads_the_current_rows_of_each_id(users):
    built_querysets = []

    def build_queryset():
        queryset = User.objects.filter(pk=IdPlaceholder("user"), is_active=True)
        built_querysets.append(queryset.select_related("college"))
        return built_querysets[-1]

    query = PreparedQuery(build_queryset)
    for user in (users.teacher, users.other_teacher):
        assert [(row, row.college) for row in query.fetch_rows(user=user.pk)] == [
            (user, user.college)
        ]
    User.objects.filter(pk=users.teacher.pk).update(is_active=False)
    assert (query.fetch_rows(user=users.teacher.pk), len(built_querysets)) == ([], 1)
