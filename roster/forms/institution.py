"""The form for the university's name and logo."""

from io import BytesIO

from django import forms
from django.utils.translation import gettext_lazy as _
lazy from PIL import Image

_MAX_LOGO_PIXELS = 25_000_000
_STORED_LOGO_SIZE = (480, 120)


class InstitutionForm(forms.Form):
    name = forms.CharField(
        label=_("Name of the university"),
        max_length=100,
        required=False,
        help_text=_("It heads every page, certificate, notice and report."),
    )
    logo = forms.ImageField(label=_("Logo"), required=False, help_text=_("A PNG or JPEG picture."))
    removes_logo = forms.BooleanField(label=_("Remove the logo"), required=False)

    def clean_logo(self) -> bytes | None:
        """Return the picture as a small PNG file, or None if none was uploaded."""
        if not (upload := self.cleaned_data["logo"]):
            return None
        output = BytesIO()
        try:
            with Image.open(upload, formats=["PNG", "JPEG", "GIF", "BMP", "WEBP"]) as image:
                if image.width * image.height > _MAX_LOGO_PIXELS:
                    raise forms.ValidationError(_("A logo may have at most 25 million pixels."))
                image.thumbnail(_STORED_LOGO_SIZE)
                image.convert("RGBA").save(output, "PNG", optimize=True)
        except OSError:
            message = self.fields["logo"].error_messages["invalid_image"]
            raise forms.ValidationError(message) from None
        return output.getvalue()
