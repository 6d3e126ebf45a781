"""Secrets come from the environment or from files, never from the settings themselves."""

import os
from pathlib import Path

from gpuwaste.errors import UserError


def read_secret(variable: str | None, file: str | None) -> str:
    try:
        value = (Path(file).read_text() if file else os.environ.get(variable or "", "")).strip()
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "it is not text")
        raise UserError(f"Cannot read the secret in {file}: {cause}. Check the path.") from None
    # A library that refuses a header value quotes it in its error.
    if not value or not (value.isascii() and value.isprintable()):
        raise UserError(
            f"{file or variable} is empty or not one line of ASCII. Put the secret in it."
        )
    return value


def agent_token() -> str | None:
    """Read anew each time, so that a mounted secret can be rotated."""
    variable, file = "GPUWASTE_AGENT_TOKEN", os.environ.get("GPUWASTE_AGENT_TOKEN_FILE")
    return read_secret(variable, file) if file or os.environ.get(variable, "").strip() else None
