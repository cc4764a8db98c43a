"""Reading datasets from files. It needs the `vis` extra."""

from tack.io.errors import ReadError
from tack.io.reading import read, times

__all__ = ["ReadError", "read", "times"]
