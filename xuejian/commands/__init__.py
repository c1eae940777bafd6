"""The commands that work on files alone, without Django. Each module has a `run` function.

The commands that use the database are in `xuejian.management.commands`.
"""
