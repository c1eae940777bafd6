"""Storing and undoing roster uploads. Importing this package registers its importers."""

from roster.importers.classes import ClassImporter
from roster.importers.enrolments import EnrolmentImporter
from roster.importers.staff import StaffImporter
from roster.importers.students import StudentImporter

__all__ = ["ClassImporter", "EnrolmentImporter", "StaffImporter", "StudentImporter"]
