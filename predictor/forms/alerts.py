from django import forms


class ConfirmationForm(forms.Form):
    snapshot = forms.IntegerField(required=False, widget=forms.HiddenInput)
    """The id of the snapshot whose addresses the page listed."""
