"""The tags of one of VTK's XML files, and the stored bytes and the values of each array."""

from __future__ import annotations

import binascii
import itertools
import lzma
import re
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from tack.interop.host.memory import recall
from tack.interop.host.ragged import HostArray
from tack.interop.vtk.arrays import new_vtk, numbers_of, vtk_of
from tack.io.checks.binary_values import Encoding, declared_size, header_words
from tack.io.checks.xml import check_text
from tack.io.errors import BadFileError
from tack.io.text_rows import parse_numbers
from tack.io.vtk_meshes import UnusualError, texts_of
from tack.runtime.backends.cpu.native import thread_limit

_WORTH_A_THREAD = 1 << 19
_TAG = re.compile(rb"""<([/?\w]+)(?:[^>"']++|"[^"]*+"|'[^']*+'|(?!))*+>\s*+""")
_TYPE = re.compile(r"(U?Int|Float)(8|16|32|64)")


@contextmanager
def faults_as_unusual() -> Iterator[None]:
    """Leave it to the full checks and to VTK's reader to name a fault."""
    try:
        yield
    except (BadFileError, ElementTree.ParseError, zlib.error, lzma.LZMAError) as fault:
        raise UnusualError from fault
    except (LookupError, ValueError, OverflowError, MemoryError) as fault:
        raise UnusualError from fault


class Document:
    """A file's tags, found with no look at the values between them."""

    def __init__(self, content: Any) -> None:
        self.content, self._appended, self._is_raw = content, 0, False
        names: list[bytes] = []
        tags, at = [], 0
        while (at := content.find(b"<", at)) >= 0:
            if content[at : at + 4] == b"<!--" and (at := content.find(b"-->", at)) >= 0:
                continue
            if at < 0 or not (match := _TAG.match(content, at)):
                raise UnusualError
            name, tag, at = match[1], match[0].rstrip(), match.end()
            if name == b"AppendedData":
                if content[at : at + 1] == b"_":
                    self._appended, self._is_raw = at + 1, b"raw" in tag
                break
            if name.startswith(b"/"):
                names.pop()
            elif not tag.endswith((b"/>", b"?>")):
                names.append(name)
                tag = b'%s _start="%d">' % (tag[:-1], at) if name.endswith(b"Array") else tag
            tags.append(tag)
        self.root = ElementTree.fromstring(b"".join(tags + [b"</%s>" % x for x in names[::-1]]))
        self._compressor = self.root.get("compressor", "")
        self._order = {"BigEndian": ">", "LittleEndian": "<"}[self.root.attrib["byte_order"]]
        self._word = np.dtype(self._order + {"UInt64": "u8", "UInt32": "u4"}[self._header_type()])

    def _header_type(self) -> str:
        return self.root.get("header_type", "UInt32")

    def stored(self, array: Element) -> tuple[Any, ...]:
        """All that decides an array's values: how it is encoded, and its bytes."""
        keys = "type", "format", "NumberOfComponents", "Name"
        form = *map(array.get, keys), self._compressor, self._word.str, self._is_raw
        start, stop = self._span(array)
        if not start < stop <= len(self.content):
            raise UnusualError
        # Bytes that the step before had too are compared where they are, and not copied.
        kept = recall("XML bytes", None, lambda: [b""])
        with memoryview(self.content) as whole, whole[start:stop] as stored:
            if len(kept[0]) != len(stored) or not kept[0].startswith(stored):
                kept[0] = bytes(stored)
        return form, kept[0]

    def values(self, array: Element, tuples: int | None) -> HostArray:
        """An array of numbers, with a row for each tuple if it has several components."""
        match = _TYPE.fullmatch(type := array.attrib["type"])
        if not match or type in ("Float8", "Float16"):
            raise UnusualError
        dtype = np.dtype(f"{type[0].lower()}{int(match[2]) // 8}")
        width = int(array.get("NumberOfComponents", 1))
        count = None if tuples is None else tuples * width
        if count == 0:
            values = np.empty(0, dtype)
        elif array.get("format") == "ascii":
            values = self._parsed(array, count, dtype)
        else:
            stored = self._decoded(array, count and count * dtype.itemsize)
            values = stored.view(self._order + dtype.str[1:]).astype(dtype, copy=False)
        return values if width == 1 else values.reshape(-1, width)

    def vtk_array(self, array: Element, tuples: int, values: HostArray | None = None) -> Any:
        """With `values`, those of all pieces, the element only describes the array."""
        name = array.attrib["Name"]
        if not name or "TimeStep" in array.attrib or name == "vtkGhostLevels":
            raise UnusualError
        if array.get("type") == "String" and array.get("format") != "ascii":
            *texts, rest = self._decoded(array, None).tobytes().split(b"\0")
            if rest or len(texts) != tuples:
                raise UnusualError
            return texts_of(texts, name)
        result = vtk_of(self.values(array, tuples) if values is None else values, name)
        for k in range(result.GetNumberOfComponents()):
            if component := array.get(f"ComponentName{k}"):
                result.SetComponentName(k, component)
        return result

    def field_data(self, section: Element | None) -> Any:
        values = new_vtk("CommonDataModel.vtkFieldData")
        for array in () if section is None else section:
            values.AddArray(self.vtk_array(array, int(array.attrib["NumberOfTuples"])))
        return values

    def _encoding(self, array: Element) -> Encoding:
        is_base64 = {"binary": True, "appended": not self._is_raw}[array.attrib["format"]]
        return Encoding(self._word, is_base64, bool(self._compressor))

    def _span(self, array: Element) -> tuple[int, int]:
        if array.get("format") != "appended":
            return (start := int(array.attrib["_start"])), self.content.find(b"<", start)
        if not self._appended or (offset := int(array.attrib["offset"])) < 0:
            raise UnusualError
        start, encoding = self._appended + offset, self._encoding(array)
        header, size = self._header(start, encoding)
        head = len(header) * self._word.itemsize
        runs = (head, size) if self._compressor else (head + size,)
        return start, start + sum(map(_in_base64, runs) if encoding.is_base64 else runs)

    def _header(self, start: int, encoding: Encoding) -> tuple[list[int], int]:
        """The words before an array's data, and the size of the data as it is stored."""
        header = header_words(self.content, start, 1, encoding)
        if not self._compressor:
            return header, header[0]
        header = header_words(self.content, start, 3 + header[0], encoding)
        return header, sum(header[3:])

    def _decoded(self, array: Element, expected: int | None) -> HostArray:
        (start, stop), encoding = self._span(array), self._encoding(array)
        size = declared_size(self.content, start, encoding, "")
        if expected not in (None, size):
            raise UnusualError
        header, stored_size = self._header(start, encoding)
        head = len(header) * self._word.itemsize
        if not encoding.is_base64:
            stored = memoryview(self.content[start + head : stop])
        elif self._compressor:
            stored = memoryview(binascii.a2b_base64(self.content[start + _in_base64(head) : stop]))
        else:
            stored = memoryview(binascii.a2b_base64(self.content[start:stop]))[head:]
        if len(stored) != stored_size:
            raise UnusualError
        if not self._compressor:
            return np.frombuffer(stored, np.uint8).copy()
        values, starts = np.empty(size, np.uint8), [0, *itertools.accumulate(header[3:])]

        def fill(blocks: Iterable[int]) -> None:
            for k in blocks:
                out = values.data[k * header[1] : (k + 1) * header[1]]
                self._decompress(stored[starts[k] : starts[k + 1]], out)

        # zlib and lzma let go of the interpreter's lock, and VTK's LZ4 does not.
        blocks, count = range(header[0]), min(thread_limit(), size // _WORTH_A_THREAD)
        if count < 2 or "LZ4" in self._compressor:
            fill(blocks)
        else:
            with ThreadPoolExecutor(count) as pool:
                [*pool.map(fill, (blocks[k::count] for k in range(count)))]
        return values

    @cached_property
    def _lz4(self) -> Any:
        """What an observer hears stays out of VTK's log, so any thread may decode."""
        decoder = new_vtk("IOCore.vtkLZ4DataCompressor")
        decoder.AddObserver("ErrorEvent", lambda *heard: None)
        return decoder

    def _decompress(self, block: memoryview, out: memoryview) -> None:
        """A block of another size than `out` is a `ValueError`."""
        if self._compressor == "vtkZLibDataCompressor":
            out[:] = zlib.decompress(block, bufsize=len(out))
        elif self._compressor == "vtkLZMADataCompressor":
            out[:] = lzma.decompress(block)
        elif self._compressor == "vtkLZ4DataCompressor":
            if (values := self._lz4.Uncompress(block, len(block), len(out))) is None:
                raise UnusualError
            # VTK's wrapper does not take over the new array, which would never be freed.
            if values.GetReferenceCount() > 1:
                values.UnRegister(None)
            out[:] = numbers_of(values).data
        else:
            raise UnusualError

    def _parsed(self, array: Element, count: int | None, dtype: np.dtype[Any]) -> HostArray:
        start, stop = self._span(array)
        check_text(self.content, start, count, array.attrib["type"], "")
        given = parse_numbers(self.content[start:stop], float if dtype.kind == "f" else int, "")
        with np.errstate(over="ignore"):
            values = given.astype(dtype, copy=False)
        # VTK has its own ways with numbers that do not fit their type, or that are not finite.
        fits = np.isfinite(values) if dtype.kind == "f" else (values == given) & (given < 2**63 - 1)
        if not fits.all() or count not in (None, len(values)):
            raise UnusualError
        return values


def _in_base64(size: int) -> int:
    return (size + 2) // 3 * 4


def inline_field_data(root: Element, section: Element) -> Any:
    """The values in the <FieldData> of a file that lists others."""
    holder = Element("VTKFile", root.attrib)
    holder.append(section)
    with faults_as_unusual():
        document = Document(ElementTree.tostring(holder))
        return document.field_data(document.root[0])
