"""Reading datasets from files, and writing them. It needs the `vis` extra."""

from tack.io.errors import ReadError
from tack.io.opening import open
from tack.io.reading import read, times
from tack.io.writing import append, write

__all__ = ["ReadError", "append", "open", "read", "times", "write"]
