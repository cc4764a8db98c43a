"""The readers' regular expressions mean the same on every Python that Tack supports.

Before 3.11.5, when the last try of a possessively repeated group fails part of the way through,
the match goes on from where that try stopped. A last alternative of `(?!)`, which never matches,
puts it back. Debian 12 has such a Python.
"""

import re
from pathlib import Path

import tack


def test_every_possessive_group_ends_in_an_alternative_that_never_matches():
    groups = [
        (f"{path.name}:{number}", found[1])
        for path in Path(tack.__file__).parent.rglob("*.py")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        for found in re.finditer(r"(\|\(\?!\))?(?<!\\)\)[*+?]\+", line)
    ]
    assert groups
    assert [place for place, ending in groups if not ending] == []
