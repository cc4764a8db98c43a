"""Recognizing a file that is not what its suffix says, or not in a form that readers take."""

from __future__ import annotations

import re

GZIP_SUFFIXES = (".gz", ".mgz")
GZIPPED = "it is compressed with gzip: unpack it first"
BINARY_TECPLOT = rb"#!(?:TDV|SZPLT)"

_CAUSES = {
    BINARY_TECPLOT: "it is a binary Tecplot file, and Tack reads only the text form",
    rb"(?:\xff\xfe|\xfe\xff\0)(?:[\t\n\r -~]\0){4}": "it is text in UTF-16: save it as UTF-8",
    rb"(?!<)[\t -~\x80-\xff]*+\r++[\t -~]": "its lines end in CR alone: save it with LF or CRLF",
    rb"\x1f\x8b\x08": GZIPPED,
    rb"PK\x03\x04": "it is a zip archive: unpack it first",
    rb"version https://git-lfs\.": "it is only a Git LFS pointer: fetch the data with git lfs pull",
    rb"(?i)\s*<(?:!doctype )?html": "it is a web page, perhaps from a download that failed",
}


def disguise_of(head: bytes) -> str | None:
    """Why no reader takes a file with these first bytes, if they tell."""
    return next((cause for start, cause in _CAUSES.items() if re.match(start, head)), None)
