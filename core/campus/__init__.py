"""The models that everything shares: people, colleges, terms, courses, classes and students."""
