"""Parsing the settings that come from environment variables or from a settings file."""

import os
import sys
from io import StringIO
from pathlib import Path
from typing import Any

import environ
from dotenv.parser import parse_stream


def load_env_file() -> None:
    """Add the variables of XUEJIAN_ENV_FILE, or of `.env`, that the environment does not set.

    An invalid file ends the process, since a skipped line could select another database. The
    message never quotes the line, which may hold a password.
    """
    configured_path = os.environ.get("XUEJIAN_ENV_FILE", "")
    path = Path(configured_path or ".env").expanduser()
    if not (configured_path or path.is_file()):
        return
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        sys.exit(f"Cannot read {path}: {error.strerror}.")
    except UnicodeDecodeError:
        sys.exit(f"{path} is not in UTF-8. Save it as UTF-8.")
    variables = {}
    for binding in parse_stream(StringIO(text)):
        source = binding.original.string
        is_invalid = binding.key and (binding.value is None or not binding.key.isidentifier())
        if binding.error or is_invalid:
            # The parser counts the blank lines before a statement as part of it.
            line_number = binding.original.line + source.removesuffix(source.lstrip()).count("\n")
            sys.exit(f"Line {line_number} of {path} is not of the form NAME=value.")
        if binding.key and binding.value is not None:
            variables[binding.key] = binding.value
    for name, value in variables.items():
        os.environ.setdefault(name, value)


def parse_database_url(url: str) -> dict[str, Any]:
    """Return Django's settings for a PostgreSQL or SQLite URL, or end the process."""
    if url.startswith(("postgres://", "postgresql://", "sqlite://")):
        try:
            config: dict[str, Any] = environ.Env.db_url_config(url)
        except ValueError:  # its text may quote the password
            config = {}
        if config.get("ENGINE"):
            return config
    sys.exit(
        "Write DATABASE_URL like postgres://user:password@host/xuejian, with the password "
        "percent-encoded, or leave it out."
    )
