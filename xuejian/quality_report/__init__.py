"""The term's teaching quality report (学期教学质量报告), as a Word file."""
