"""The messengers that notifications can go through besides mail."""
