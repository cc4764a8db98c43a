"""A decorated function's signature, and its text as it was when the function was defined."""

from __future__ import annotations

import inspect
import linecache
import os
import sys
import time
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any

from tack.lang.errors import CompileError

# This module does without pathlib, which is slow to import.
PACKAGE_FOLDER = __file__.removesuffix(f"lang{os.sep}source.py")
_STARTED = time.time()


class Source:
    """Holds on to a function's file, so that a later edit cannot change what it compiles to."""

    def __init__(self, function: FunctionType) -> None:
        self.code = function.__code__
        self.file = self.code.co_filename
        self.name = function.__name__
        self.in_library = self.file.startswith(PACKAGE_FOLDER)
        if not self.in_library:
            linecache.checkcache(self.file)
        try:
            self.lines = linecache.getlines(self.file, function.__globals__)
            self.lines = self.lines or inspect.findsource(function)[0]
        except OSError:
            self.lines = []

    @cached_property
    def text(self) -> str:
        """The definition, from its first decorator to its last line."""
        if len(self.lines) < self.code.co_firstlineno:
            raise CompileError(
                f"the source of {self.name} cannot be read from {self.file}: define it in a file "
                "or a notebook cell, not with exec, python -c or the plain interactive prompt"
            )
        if self._was_edited():
            raise CompileError(
                f"the file of {self.name}, {self.file}, has changed since it was imported: "
                "reload the module, or start again"
            )
        if self.code.co_name == "<lambda>":
            return "".join(self.lines)
        return "".join(inspect.getblock(self.lines[self.code.co_firstlineno - 1 :]))

    def _was_edited(self) -> bool:
        """Whether the lines were read after an edit, as for a kernel that a function defines."""
        try:
            if self.in_library or os.stat(self.file).st_mtime < _STARTED:  # noqa: PTH116
                return False
            codes = [compile("".join(self.lines), self.file, "exec", dont_inherit=True)]
        except OSError:
            return False
        except SyntaxError:
            return True
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        return self.code not in codes


def is_lambda(function: object) -> bool:
    return isinstance(function, FunctionType) and function.__code__.co_name == "<lambda>"


def source_of(function: object) -> Source | None:
    """The source of a `tack.func` or a lambda, or None for anything else."""
    if isinstance(function, FunctionType):
        source = function.__dict__.get("__tack_source__")
        if source is None and is_lambda(function):
            source = function.__dict__["__tack_source__"] = Source(function)
        # functools.wraps copies attributes onto wrappers, which are not device functions.
        if isinstance(source, Source) and source.code is function.__code__:
            return source
    return None


if sys.version_info >= (3, 14):
    # Annotations are evaluated late, and may name what is not defined yet, or ever.
    from annotationlib import Format, get_annotations

    def signature_of(function: FunctionType) -> inspect.Signature:
        return inspect.signature(
            function, follow_wrapped=False, annotation_format=Format.FORWARDREF
        )

    def annotations_of(function: FunctionType) -> dict[str, Any]:
        return get_annotations(function, format=Format.FORWARDREF)

else:

    def signature_of(function: FunctionType) -> inspect.Signature:
        return inspect.signature(function, follow_wrapped=False)

    def annotations_of(function: FunctionType) -> dict[str, Any]:
        return function.__annotations__
