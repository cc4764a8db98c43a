"""Paths as users type them."""

import os
from pathlib import Path


def user_path(given: str | os.PathLike[str]) -> Path:
    """With `~/` expanded. `~old.vtu` stays a file's name, which Windows would take for a user's."""
    path = Path(given)
    return path.expanduser() if path.parts[:1] == ("~",) else path
