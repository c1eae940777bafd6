from core.campus.models.audit import AuditEvent
from core.campus.models.institution import Institution
from core.campus.models.people import (
    MANAGER_ROLES,
    AccountState,
    College,
    Role,
    RoleGrant,
    Student,
    User,
)
from core.campus.models.teaching import Course, Enrolment, TeachingClass, Term

__all__ = [
    "MANAGER_ROLES",
    "AccountState",
    "AuditEvent",
    "College",
    "Course",
    "Enrolment",
    "Institution",
    "Role",
    "RoleGrant",
    "Student",
    "TeachingClass",
    "Term",
    "User",
]
