"""Background jobs. Each is a database row, and Celery carries only its id, so none can be lost."""
