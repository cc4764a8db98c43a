"""An XDMF file's XML, with its includes and references."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tack.interop.host.memory import recall
from tack.io.checks.containers import check_container
from tack.io.content import stamp_of, without_preamble
from tack.io.errors import BadFileError, NoSuchStepError, faults_in
from tack.io.libraries import opened_hdf5

_INCLUDE = re.compile(r"\{.*XInclude\}include")
_NEW_NAMES = {"DataStructure": "DataItem", "DataTransform": "DataItem"}
_STEP = re.compile(r"(//?)([\w*]+)((?:\[[^\]]*\])*)")
_HAS_VALUE = re.compile(r"""\s*@(\w+)\s*=\s*["']?(.*?)["']?\s*""")
_IS_ONE_OF = re.compile(r"\s*self::\w+(?:\s+or\s+self::\w+)*\s*")
_MANY = 16
"""A collection in time has a child for each step, and every step looks through its children."""


def setting(element: Element, *keys: str, default: str = "") -> str:
    """The first of these XML attributes that has a value, in lower case as any case is valid."""
    given = {key.lower(): value.strip().lower() for key, value in element.items()}
    return next(filter(None, (given.get(key.lower()) for key in keys)), default)


def whole_numbers(text: str) -> list[int]:
    if not all(map(str.isdecimal, text.split())):
        raise BadFileError(f"it has {text[:40]!r} where it should have whole numbers")
    return [*map(int, text.split())]


class Document:
    """The XML of a file and of those that it includes, and the HDF5 files that they name."""

    def __init__(
        self,
        path: Path,
    ) -> None:
        self._stack, self._path = ExitStack(), path
        self._children: dict[tuple[Element, str], list[Element]] = {}
        self._roots: dict[Path, Element] = {}
        self._files: dict[Element, Path] = {}
        self._selections: dict[tuple[Path, str], list[Element]] = {}
        self._hdf5: dict[Path, Any] = {}
        self.root = self._parse(path)
        if self.root.tag != "Xdmf":
            raise BadFileError(f"it is not XDMF: its XML starts with <{self.root.tag}>")

    def children(self, parent: Element, tag: str) -> list[Element]:
        """The children with this tag, where each include and reference gives way to its target."""
        if (parent, tag) in self._children:
            return self._children[parent, tag]
        found: list[Element] = []
        for child in parent:
            targets = self._included(child) if _INCLUDE.fullmatch(child.tag) else [child]
            found += [
                self._referred(each)
                for each in targets
                if _NEW_NAMES.get(each.tag, each.tag) == tag
            ]
        if len(parent) > _MANY:
            self._children[parent, tag] = found
        return found

    def close(self) -> None:
        """Close the HDF5 files. They are opened again when they are needed."""
        self._hdf5.clear()
        self._stack.close()

    def spelling(self, element: Element) -> Hashable:
        """Elements that are spelt alike in one file have the same values."""
        words = (
            (each.tag, len(each), *each.items(), (each.text or "").strip())
            for each in element.iter()
        )
        return self._files[element], *words

    def beside(self, element: Element, name: str) -> Path:
        """A file that an element names: beside the element's own file, or else the main one."""
        paths = [file.parent / name for file in (self._files[element], self._path.resolve())]
        return next(filter(Path.exists, paths), paths[0])

    def hdf5(self, path: Path) -> Any:
        if path not in self._hdf5:
            if check_container(path) != "HDF5":
                raise BadFileError("it is not an HDF5 file")
            self._hdf5[path] = self._stack.enter_context(opened_hdf5(path))
        return self._hdf5[path]

    def _parse(self, path: Path) -> Element:
        if path not in self._roots:
            try:
                with without_preamble(path) as plain:
                    self._roots[path] = ElementTree.parse(plain).getroot()
            except (ElementTree.ParseError, LookupError) as error:
                raise BadFileError(f"its XML is cut short or damaged: {error}") from None
            self._files |= dict.fromkeys(self._roots[path].iter(), path)
        return self._roots[path]

    def _included(self, include: Element) -> list[Element]:
        name = include.get("href", "")
        path = self.beside(include, name) if name else self._files[include]
        with faults_in(name):
            root = self._parse(path)
            if not (pointer := include.get("xpointer", "").strip()):
                return [root]
            if match := re.fullmatch(r"element\(([/\d]+)\)", pointer):
                return self._select(path, re.sub(r"\d+", r"*[\g<0>]", match[1]))
            return self._select(path, re.sub(r"^xpointer\((.*)\)$", r"\1", pointer))

    def _referred(self, element: Element) -> Element:
        if not (reference := element.get("Reference")):
            return element
        xpath = (element.text or "") if reference == "XML" else reference
        return self._referred(self._select(self._files[element], xpath.strip())[0])

    def _select(self, path: Path, xpath: str) -> list[Element]:
        if (path, xpath) not in self._selections:
            self._selections[path, xpath] = _evaluate(self._roots[path], xpath)
        if not (found := self._selections[path, xpath]):
            raise BadFileError(f"it refers to {xpath}, and has nothing there")
        return found


@contextmanager
def opened(path: Path) -> Iterator[Document]:
    try:
        with closing(recall("document", stamp_of(path), lambda: Document(path))) as document:
            yield document
    except RecursionError:
        raise BadFileError("its includes or references go round in a circle") from None
    except NoSuchStepError:
        raise
    except (ValueError, IndexError, OverflowError) as error:
        raise BadFileError(f"its arrays do not fit their description: {error}") from None


def _evaluate(root: Element, xpath: str) -> list[Element]:
    """The part of XPath that writers use. ElementTree's lacks `self::`, and counts otherwise."""
    if _STEP.sub("", xpath):
        raise BadFileError(f"it has the XPath {xpath}, which Tack does not read")
    found = [Element("")]
    found[0].append(root)
    for axis, tag, predicates in _STEP.findall(xpath):
        parents = found if axis == "/" else [each for top in found for each in top.iter()]
        found = []
        for parent in dict.fromkeys(parents):
            chosen = [child for child in parent if tag in ("*", child.tag)]
            for predicate in re.findall(r"\[(.*?)\]", predicates):
                chosen = _filtered(chosen, predicate)
            found += chosen
    return found


def _filtered(elements: list[Element], predicate: str) -> list[Element]:
    if predicate.strip().isdecimal():
        return elements[int(predicate) - 1 : int(predicate)]
    if match := _HAS_VALUE.fullmatch(predicate):
        return [each for each in elements if each.get(match[1]) == match[2]]
    if _IS_ONE_OF.fullmatch(predicate):
        return [each for each in elements if each.tag in re.findall(r"::(\w+)", predicate)]
    raise BadFileError(f"it has [{predicate}] in an XPath, which Tack does not read")
