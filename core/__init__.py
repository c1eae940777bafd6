"""Infrastructure and models that all apps share. It knows nothing of ratings or marks."""
