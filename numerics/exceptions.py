"""Why training is impossible, as a reason code and a message that a page can translate."""

from enum import StrEnum


class UnlearnableReason(StrEnum):
    TOO_FEW_ROWS = "too_few_rows"
    TOO_FEW_GROUPS = "too_few_groups"
    CONSTANT_TARGET = "constant_target"
    CONSTANT_INPUTS = "constant_inputs"
    DIVERGED = "diverged"


def N_(text: str) -> str:  # noqa: N802 - xgettext's keyword; numerics cannot import core.i18n
    return text


# Each reason's message, followed by its wording for a forecast if that differs.
_TEMPLATES = {
    UnlearnableReason.TOO_FEW_ROWS: [
        N_("Training needs at least %(needed)s rows, and there are %(rows)s."),
        N_(
            "A forecast needs at least %(needed)s past students with a result, and there are "
            "%(rows)s."
        ),
    ],
    UnlearnableReason.TOO_FEW_GROUPS: [
        N_("Training needs rows of at least %(needed)s different people, and there are %(groups)s.")
    ],
    UnlearnableReason.CONSTANT_TARGET: [
        N_("Every row has the same result, so there is nothing to learn."),
        N_("Every past student has the same result, so nothing can be learnt."),
    ],
    UnlearnableReason.CONSTANT_INPUTS: [
        N_("Every row has the same inputs, so there is nothing to learn from."),
        N_("Every past student has the same marks, so nothing can be learnt."),
    ],
    UnlearnableReason.DIVERGED: [
        N_("The error grew instead of falling. Try a rate below %(rate)s.")
    ],
}


class Unlearnable(ValueError):  # noqa: N818 - the documented name
    def __init__(self, reason: UnlearnableReason, params: dict[str, float] | None = None) -> None:
        super().__init__(reason, params)
        self.reason = reason
        self.params = params or {}

    def __str__(self) -> str:
        return self.get_template() % self.params

    def get_template(self, *, for_forecast: bool = False) -> str:
        """Return the untranslated message, with %-style placeholders for `params`."""
        return _TEMPLATES[self.reason][-1 if for_forecast else 0]
