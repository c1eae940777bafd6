"""The score bands of the quality report's table by source."""

import re
import unicodedata

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

_MAX_MINIMUM_COUNT = 5


class ScoreBandsForm(forms.Form):
    minimums = forms.CharField(
        label=_("Lowest score of each band"),
        help_text=_("Such as 90, 75, 60. Scores below the last form one more band."),
        max_length=100,
    )

    def clean_minimums(self) -> list[float]:
        """Return the distinct scores in descending order."""
        text = unicodedata.normalize("NFKC", self.cleaned_data["minimums"])
        try:
            minimums = {float(word) for word in re.findall(r"[^\s,;、/]+", text)}
        except ValueError:
            minimums = set()
        if not 0 < len(minimums) <= _MAX_MINIMUM_COUNT or not all(0 < n <= 100 for n in minimums):
            raise forms.ValidationError(
                gettext("Enter one to five scores above 0 and up to 100, separated by commas.")
            )
        return sorted(minimums, reverse=True)
