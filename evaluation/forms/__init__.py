"""Django forms, by subject."""
