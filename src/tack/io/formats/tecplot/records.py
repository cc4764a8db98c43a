"""Splitting a Tecplot file into its records. A zone's numbers are parsed only when needed."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tack.interop.vtk.blocks import distinct_names
from tack.io.checks.ascii_values import check_last_number
from tack.io.checks.disguises import BINARY_TECPLOT, disguise_of
from tack.io.content import BYTE_ORDER_MARK, mapped
from tack.io.errors import BadFileError, faults_in
from tack.io.formats.tecplot.numbers import numbers_in
from tack.io.formats.tecplot.zones import Text, ZoneRecord

_GAP = rb"(?:[\s,]|#[^\r\n]*+|(?!))*+"
_QUOTED = rb""""(?:[^"\\\r\n]|\\.|(?!))*+"|'[^'\r\n]*+'"""
_KEYWORDS = (
    rb"(ZONE|TITLE|VARIABLES|FILETYPE|DATASETAUXDATA|VARAUXDATA|TEXT|GEOMETRY|CUSTOMLABELS)\b"
)
_RECORD = re.compile(_GAP + _KEYWORDS, re.I)
_END = re.compile(_GAP + rb"\Z")
_VALUE = rb"\s*=\s*(" + _QUOTED + rb"|\([^()]*\)|\d+(?=[A-Za-z]+=)|[^\s,]+)"
_SETTING = re.compile(_GAP + rb"(AUXDATA\s+)?([A-Za-z_][\w.]*)" + _VALUE, re.I)
_ASSIGNED = re.compile(_VALUE)
_TITLE = re.compile(rb"[ \t]*=?\s*(" + _QUOTED + rb"|[^\r\n]*)")
_NAME = re.compile(_GAP + rb"(" + _QUOTED + rb"|[^\s,\"=]+)")
_NUMBER = re.compile(rb"[-+.\d][-+.\deEdD*]*")
_WORDS = re.compile(rb"(?:[ \t]+[^\s,=]++(?!\s*=))*")
_EQUALS = re.compile(rb"\s*=?")
_SKIPPED = re.compile(_QUOTED + rb"|#[^\r\n]*|\b" + _KEYWORDS, re.I)
_LETTERS = bytes(byte not in b"0123456789+-.eEdD*, \t\r\n" for byte in range(256))
"""A table that marks the bytes which cannot be in numbers, so that numbers are skipped quickly."""


@dataclass
class Records:
    """What a file holds.

    Attributes:
        annotations: The kinds of record that only draw on a plot.
    """

    variables: list[str] = field(default_factory=list)
    zones: list[ZoneRecord] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    annotations: set[str] = field(default_factory=set)


def records_of(path: Path, warn: Callable[[str], None]) -> Records:
    with mapped(path) as content:
        if re.match(BINARY_TECPLOT, head := content[:8]):
            raise BadFileError(disguise_of(head))
        if content[-1:].isdigit():
            check_last_number(
                content, len(content) - len(content[-80:].split()[-1]), "the file", warn
            )
        records = _Parser(path, content[:]).records()
    return records


class _Parser:
    def __init__(self, path: Path, text: bytes) -> None:
        self._path, self._text, self._letters = path, text, text.translate(_LETTERS)
        self._at = mark.end() if (mark := BYTE_ORDER_MARK.match(text)) else 0
        self._found = Records()

    def records(self) -> Records:
        found = self._found
        while not _END.match(self._text, self._at):
            if match := self._take(_RECORD):
                self._record(match[1].decode().upper())
            elif found.variables and not found.zones:
                self._zone()
            else:
                line = self._text[self._at : self._at + 200].strip().splitlines()[0][:40]
                raise BadFileError(f"{_decoded(line)!r} starts no record of a Tecplot file")
        if not found.zones:
            raise BadFileError("it has no zones, so it seems cut short")
        return found

    def _record(self, keyword: str) -> None:
        found = self._found
        if keyword == "ZONE":
            self._zone()
        elif keyword == "VARIABLES":
            names = distinct_names(self._names())
            if found.zones and names != found.variables:
                raise BadFileError("it has two VARIABLES records that differ")
            found.variables = names
        elif keyword == "TITLE" and (match := self._take(_TITLE)):
            found.metadata["Title"] = _decoded(match[1])
        elif keyword == "FILETYPE" and (match := self._take(_ASSIGNED)):
            if _decoded(match[1]).upper() == "SOLUTION":
                raise BadFileError("it has FILETYPE=SOLUTION, so its grid is in another file")
        elif keyword == "DATASETAUXDATA" and (match := self._take(_SETTING)):
            found.metadata[match[2].decode()] = _decoded(match[3])
        else:
            found.annotations.add(keyword)
            self._skip_to_record()

    def _names(self) -> list[str]:
        self._take(_EQUALS)
        names = []
        while not _RECORD.match(self._text, self._at):
            if not (match := _NAME.match(self._text, self._at)) or _NUMBER.fullmatch(match[1]):
                break
            names.append(_decoded(match[1]))
            self._at = match.end()
        return names

    def _zone(self) -> None:
        found, settings, metadata = self._found, {}, {}
        while not _RECORD.match(self._text, self._at) and (match := self._take(_SETTING)):
            key, value = match[2].decode(), _decoded(match[3])
            if match[1]:
                metadata[key] = value
                continue
            if key.upper() == "T" and match[3][:1] not in b"\"'" and (rest := self._take(_WORDS)):
                value = _decoded(match[3] + rest[0])
            settings[key.upper()] = value
        start = self._at
        self._skip_to_record()
        text = Text(self._path, start, self._at - start)
        with faults_in(f"zone {len(found.zones) + 1}"):
            if _END.match(self._text, start) and not settings.keys() & {"VARSHARELIST", "D"}:
                raise BadFileError("it is cut short: it has a header and no numbers")
            if not found.variables:
                found.variables = _default_names(text.read(), settings)
            zone = ZoneRecord(settings, text, len(found.variables), found.zones)
        zone.metadata = metadata
        found.zones.append(zone)

    def _skip_to_record(self) -> None:
        while (at := self._letters.find(1, self._at)) >= 0:
            # The D of DATASETAUXDATA could have been a number's.
            at -= at > self._at and self._text[at - 1 : at] in b"dD"
            if not (match := _SKIPPED.match(self._text, at)):
                self._at = self._letters.find(1, at) + 1
            elif match[1]:
                self._at = at
                return
            else:
                self._at = match.end()
        self._at = len(self._text)

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match


def _default_names(text: bytes, settings: dict[str, str]) -> list[str]:
    """With no VARIABLES record, the first line of data has a value of each variable."""
    if "BLOCK" in settings.get("F", settings.get("DATAPACKING", "")).upper():
        raise BadFileError("it has blocks of values, and no VARIABLES record to count them by")
    counts = (len(numbers_in(line, None)) for line in text.splitlines())
    return [f"V{index + 1}" for index in range(next(filter(None, counts), 0))]


def _decoded(word: bytes) -> str:
    if word[:1] in (b'"', b"'") and word[-1:] == word[:1]:
        word = word[1:-1].replace(b'\\"', b'"')
    return word.decode(errors="backslashreplace").strip()
