"""The sources of ratings. A source is stored as a built-in key or as the office's name for it."""

from collections.abc import Iterable

from core.i18n import N_, TranslatableText

STUDENT, SUPERVISOR, PEER, SELF = "student", "supervisor", "peer", "self"
SOURCE_LABELS = {
    STUDENT: N_("Students"),
    SUPERVISOR: N_("Supervisors"),
    PEER: N_("Peers"),
    SELF: N_("Self"),
}
COLLEGE = "学院"
"""The name that the rule presets store for the college's own assessment."""
MAX_SOURCE_LENGTH = 20

# The label is not "College", which an office may have stored as the name of a source.
_TRANSLATED_SOURCES = SOURCE_LABELS | {COLLEGE: N_("The college")}
_KEYS_BY_NAME = {
    name: key
    for key, names in {
        STUDENT: ("students", "学生"),
        SUPERVISOR: ("supervisors", "督导"),
        PEER: ("peers", "同行"),
        SELF: ("自评",),
        COLLEGE: ("the college",),
    }.items()
    for name in (key, *names)
}


def normalize_source(name: str) -> str:
    """Return the key of the built-in source called `name`, or else `name` without padding."""
    return _KEYS_BY_NAME.get(name.strip().casefold(), name.strip())


def describe_source(source: str) -> TranslatableText:
    if source in _TRANSLATED_SOURCES:
        return TranslatableText(_TRANSLATED_SOURCES[source])
    return TranslatableText("%(value)s", {"value": source})


def sort_sources(sources: Iterable[str]) -> list[str]:
    """Return the distinct `sources`, built-in ones first. PostgreSQL reorders a rule's keys."""
    distinct = set(sources)
    return [key for key in SOURCE_LABELS if key in distinct] + sorted(distinct - {*SOURCE_LABELS})
