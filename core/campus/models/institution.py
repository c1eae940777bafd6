"""The university's name and logo, for page headers and printed documents."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from core.prepared_queries import PreparedQuery


class Institution(models.Model):
    """The university that runs this installation. There is at most one row."""

    name = models.CharField(_("Name of the university"), max_length=100, blank=True)
    logo = models.BinaryField(default=b"")
    """A PNG image, or no bytes."""
    logo_digest = models.CharField(max_length=16, blank=True, editable=False)
    """Part of the logo's URL, so that browsers may cache it. Blank when there is no logo."""

    def __str__(self) -> str:
        return self.name

    @classmethod
    def load(cls) -> Institution:
        """Return the stored row, or an unsaved one with a blank name."""
        return next(iter(_INSTITUTION_QUERY.fetch_rows()), None) or cls(pk=1)


_INSTITUTION_QUERY = PreparedQuery(lambda: Institution.objects.defer("logo").filter(pk=1))
