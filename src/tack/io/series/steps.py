"""The steps of files, for a `Series`.

A step is first loaded into the host's memory, which another thread may do ahead of time. The thread
that asks for the step then converts it, and alone calls the device and the other ranks.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import tack
from tack.dataset import DataSet
from tack.dataset.ranks import allgather, rank_and_size, together
from tack.dataset.series.identity import Evidence
from tack.dataset.series.steps import Steps
from tack.interop.host.memory import Memory
from tack.interop.host.placement import Placement
from tack.io import formats
from tack.io.assembly import datasets_of
from tack.io.errors import BadFileError, NoSuchStepError, as_read_error
from tack.io.forks import postponing_forks
from tack.io.isolation import isolated
from tack.io.loaders import Request
from tack.io.reading import assembled, in_child
from tack.io.series.ahead import ReadAhead
from tack.io.series.paths import paths_in
from tack.io.series.timeline import FileStep, steps_in, timeline
from tack.notices import collected_warnings

_CHANGED = "its steps have changed since it was opened: open it again"


class Files:
    """The files of a series, and what its latest step has left for the next. It is collective.

    Attributes:
        comm: The ranks that share each step's pieces, or None if each reads whole steps.
    """

    def __init__(
        self, source: Any, times: Any, placement: Placement, comm: Any, isolate: bool, sphere: bool
    ) -> None:
        self._placement, self._isolate, self.comm = placement, isolate, comm
        self._sphere = sphere
        self._loaded, self._converted = Memory(), Memory()
        self._prepared: Path | None = None
        # One rank looks, since the ranks would not agree on files that are still being written.
        [files] = allgather(comm, [] if rank_and_size(comm)[0] else [self._listed(source)])
        self.steps, self.times = timeline(files, times)
        self._keeps_time = [bool(t == x.time) for t, x in zip(self.times, self.steps, strict=True)]
        if comm is not None:
            with collected_warnings():
                count = len(self.load(0, self.request(0, ())))
            self.comm = comm if sum(allgather(comm, [count])) != 1 else None

    def _listed(self, source: Any) -> list[list[FileStep]]:
        # The program may change its folder before it asks for a step.
        paths = [path.absolute() for path in paths_in(source)]
        with postponing_forks(), as_read_error(paths[0]):
            if self._isolate:
                return isolated(steps_in, *paths)
            # What one file's reader has parsed serves its steps. That of many would fill memory.
            with self._loaded.step() if len(paths) == 1 else nullcontext():
                return steps_in(*paths)

    def request(self, number: int, fields: tuple[str, ...] | None) -> Request:
        step, ranks = self.steps[number], rank_and_size(self.comm)
        request = Request(step.step, fields, *ranks, may_grow=True, time_units=step.time_units)
        return request._replace(keeps_time=self._keeps_time[number], sphere=self._sphere)

    def prepare(self, number: int) -> None:
        """Get ready to read a step ahead. A fault is left for when the step is asked for."""
        path = self.steps[number].path
        if not self._isolate and path != self._prepared:
            self._prepared = path
            with suppress(Exception):
                formats.of(path).prepare(path)

    def load(self, number: int, request: Request) -> Sequence[Any]:
        """This rank's pieces of a step, in the host's memory."""
        path, _, time, _ = self.steps[number]
        with postponing_forks(), as_read_error(path, number), tack.device("cpu"):
            pieces: Sequence[Any]
            try:
                if self._isolate:
                    pieces = in_child(path, self._placement, request)
                    times = [piece.metadata.get("time") for piece in pieces]
                else:
                    with self._loaded.step():
                        pieces = (format := formats.of(path)).load(path, request)
                    for piece in pieces if format.has_one_mesh else ():
                        piece.stored_cells = path
                    times = [piece.time for piece in pieces]
            except NoSuchStepError:
                raise BadFileError(_CHANGED) from None
            if time is not None and any(abs(own - time) > 0 for own in times if own is not None):
                raise BadFileError(_CHANGED)
        return pieces

    def convert(self, number: int, request: Request, loaded: Sequence[Any]) -> list[DataSet]:
        path, placement = self.steps[number].path, self._placement
        if self._isolate:
            pieces = [piece.to_device(placement.device) for piece in loaded]
            for piece in pieces if formats.of(path).has_one_mesh else ():
                piece.lineage = Evidence(piece, path)
            return pieces
        with postponing_forks(), as_read_error(path, number), self._converted.step():
            return datasets_of(loaded, path, placement, request)


class FileSteps(Steps):
    """Steps with these fields, or with all. A step that lacks a required one is a `KeyError`."""

    def __init__(
        self, files: Files, fields: tuple[str, ...] | None, required: Sequence[str]
    ) -> None:
        self._files, self._fields, self._required = files, fields, required
        self._ahead: dict[int, ReadAhead[Sequence[Any]]] = {}

    def load(self, step: int, then: int | None = None) -> Any:
        files = self._files
        wanted = files.request(step, self._fields)

        def pieces(request: Request) -> list[DataSet]:
            ahead = self._ahead.pop(step, None) if request is wanted else None
            if ahead is None or (loaded := ahead.result()) is None:
                loaded = files.load(step, request)
            if then is not None:
                self.start(then)
            return files.convert(step, request, loaded)

        path = files.steps[step].path
        with together(files.comm):
            try:
                return assembled(path, pieces, wanted, files.comm, self._required)
            except KeyError as error:
                error.add_note(f"This was in step {step}, from {path}.")
                raise

    def start(self, step: int) -> None:
        """One step is read ahead at a time."""
        if step not in self._ahead:
            for other in [*self._ahead.values()]:
                other.wait()
            self._files.prepare(step)
            request = self._files.request(step, self._fields)
            self._ahead = {step: ReadAhead(partial(self._files.load, step, request))}

    def narrowed(self, fields: Collection[str]) -> FileSteps:
        names = tuple(fields)
        if self._fields is None:
            return FileSteps(self._files, names, ())
        # A name may be that of a component of a field, or of the field of a component.
        kept = tuple(
            own
            for own in self._fields
            if Request(fields=names).wants(own) or any(map(Request(fields=(own,)).wants, names))
        )
        return FileSteps(self._files, kept, [name for name in self._required if name in kept])
