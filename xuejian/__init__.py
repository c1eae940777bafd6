"""The Django project: settings, URLs, commands, and the features that span the apps."""
