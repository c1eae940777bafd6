import pytest

from core.campus.models import Course, Student


@pytest.fixture
def search(users, create_client):
    users.teacher.name = "曾某甲"
    users.teacher.save()
    Student.objects.create(number="1", name="张某甲", college=users.science)
    Student.objects.create(number="2", name="赵某杰", college=users.arts)
    Student.objects.create(number="3", name="周某军", counsellor=users.counsellor)
    Student.objects.create(number="4", name="郑某佳", is_confirmed=False)
    Course.objects.create(code="K1", name="证明讲座", college=users.arts)

    def list_matches(user, text):
        groups = create_client(user).get("/search/", {"q": text}).context["groups"]
        return {label: [match.name for match in matches] for label, matches, _ in groups}

    return list_matches


def test_initials_find_each_kind_of_record_within_the_users_scope(users, search):
    assert search(users.office, "zmj") == {
        "Teachers": ["曾某甲"],
        "Students": ["张某甲", "赵某杰", "周某军"],
        "Courses": ["证明讲座"],
    }
    assert search(users.college, "ZMJ") == {"Teachers": ["曾某甲"], "Students": ["张某甲"]}
    assert search(users.counsellor, "zmj") == {"Students": ["周某军"]}
    assert search(users.office, " ") == {}


def test_an_exact_number_comes_before_more_matches_than_are_shown(users, search):
    Student.objects.bulk_create(Student(number=f"2{index}", name="安某") for index in range(30))
    matches = search(users.office, "2")["Students"]
    assert (matches[0], len(matches)) == ("赵某杰", 20)
