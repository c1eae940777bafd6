"""Parsing the roster's files: students, staff and teaching classes. No module here uses Django."""

from roster.parsers.classes import ClassRow, read_classes
from roster.parsers.staff import StaffRow, read_staff
from roster.parsers.students import StudentRow, read_students

__all__ = ["ClassRow", "StaffRow", "StudentRow", "read_classes", "read_staff", "read_students"]
