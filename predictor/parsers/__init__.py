"""From a gradebook's table to students, columns and percentages, without Django."""
