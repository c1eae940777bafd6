"""The upload workflow that every file format shares: parse, preview, confirm and undo."""
