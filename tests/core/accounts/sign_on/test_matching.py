from dataclasses import replace

import pytest

from core.accounts.services import deactivate_user
from core.accounts.sign_on.base import ProviderIdentity, SignOnError
from core.accounts.sign_on.config import ProviderConfig
from core.accounts.sign_on.matching import match_person
from core.campus.models import Student, User
from roster.services.merging import merge_staff

pytestmark = pytest.mark.django_db

BY_SUBJECT = ProviderConfig("cas", "https://sso.example.edu", "", "", "", "", "", "", "")
BY_TYPE = replace(
    BY_SUBJECT, type_attribute="type", staff_types="Staff，教师", student_types="student, 2"
)


def match(subject, config=BY_SUBJECT, **attributes):
    return match_person(ProviderIdentity(subject, attributes), config)


def test_a_number_matches_in_any_case_but_in_no_other_spelling():
    teacher, padded = (User.objects.create(username=number) for number in ("T001", "0123"))
    student = Student.objects.create(number="123")
    assert [match(number) for number in ("t001", "0123", "123")] == [teacher, padded, student]
    for number in ("T001.", "Ｔ001", "00123", "T00"):
        with pytest.raises(SignOnError, match="not on this site's roster"):
            match(number)


def test_names_merged_duplicates_and_unconfirmed_students_are_unknown(users):
    User.objects.create(username="zhangsan", name="zhangsan")
    Student.objects.create(number="2026001", is_confirmed=False)
    duplicate = User.objects.create(username="T1020")
    merge_staff(duplicate, users.teacher, users.office)
    for number in ("zhangsan", "2026001", "T1020", f"T1020 #{duplicate.pk}"):
        with pytest.raises(SignOnError, match="not on this site's roster"):
            match(number)
    assert match("teacher") == users.teacher


def test_a_merged_or_unnumbered_member_of_staff_opens_no_students_account(users):
    User.objects.create(username="1001", name="1001")
    merge_staff(User.objects.create(username="1002"), users.teacher, users.office)
    for number in ("1001", "1002"):
        student = Student.objects.create(number=number)
        with pytest.raises(SignOnError, match="More than one person"):
            match(number)
        assert match(number, BY_TYPE, type="student") == student


def test_deactivated_staff_and_departed_students_are_refused(users):
    deactivate_user(users.teacher, users.office)
    Student.objects.create(number="2026001", status="退学")
    for number in ("teacher", "2026001"):
        with pytest.raises(SignOnError, match="deactivated or no longer enrolled"):
            match(number)


@pytest.mark.parametrize("is_active", [True, False])
@pytest.mark.parametrize("is_confirmed", [True, False])
def test_a_shared_number_opens_neither_account(is_active, is_confirmed):
    User.objects.create(username="1001", is_active=is_active)
    Student.objects.create(number="1001", is_confirmed=is_confirmed)
    with pytest.raises(SignOnError, match="More than one person"):
        match("1001")


def test_the_type_attribute_decides_a_shared_number():
    teacher, student = User.objects.create(username="1001"), Student.objects.create(number="1001")
    assert match("1001", BY_TYPE, type=["member", "STAFF"]) == teacher
    assert match("1001", BY_TYPE, type=2) == student
    with pytest.raises(SignOnError, match="More than one person"):
        match("1001", BY_TYPE, type=["教师", "student"])


@pytest.mark.parametrize("person_type", ["student", "alumnus", None])
def test_another_type_never_opens_a_staff_account(person_type):
    User.objects.create(username="1001")
    with pytest.raises(SignOnError, match="not on this site's roster"):
        match("1001", BY_TYPE, type=person_type)


@pytest.mark.parametrize("value", [None, "", ["teacher", "office"], {"id": "teacher"}, "a\0b"])
def test_the_id_attribute_needs_exactly_one_value(users, value):
    config = replace(BY_SUBJECT, id_attribute="number")
    assert match("office", config, number=[" teacher "]) == users.teacher
    with pytest.raises(SignOnError, match="exactly one"):
        match("office", config, number=value)
