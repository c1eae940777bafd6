"""One search for a teacher, a student or a course."""
