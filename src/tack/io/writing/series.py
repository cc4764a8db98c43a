"""Writing all steps of a series, whole or not at all, with one step in memory at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tack.dataset import PartitionedDataSet, Series
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.ranks import allgather, exchange, rank_and_size, share, together
from tack.dataset.series.series import check_step
from tack.io.hdf5.store import Store
from tack.io.writing import step_lists
from tack.io.writing.savers import LISTS_OF_STEPS, failures_of, gathered
from tack.io.writing.staging import Draft
from tack.io.writing.step_lists import Entry, StepList
from tack.io.writing.temporal_hdf import StepFile
from tack.notices import warning_once


def write_series(path: Path, series: Series) -> None:
    """An error in making a step is raised as it is, and only one in writing names the path."""
    write = _write_list if path.suffix.lower() in LISTS_OF_STEPS else _write_hdf
    with warning_once(), together(series.comm):
        write(path, series.rising())


def _write_list(path: Path, series: Series) -> None:
    """Each rank writes its own steps, or its own pieces of every step."""
    numbers = share(range(len(series)), *rank_and_size(series.comm))
    steps, comm = _steps_and_ranks(series.own_steps, series.comm)
    is_first, entries = rank_and_size(comm)[0] == 0, list[Entry]()
    with together(comm), ExitStack() as stack, together(comm):
        with failures_of(path):
            own = [stack.enter_context(Draft(path))] if is_first else []
            places = [(each.path, step_lists.unused_version(path)) for each in own]
        draft, version = allgather(comm, places)[0]
        for number in numbers:
            name, step = step_lists.step_name(version, number), next(steps)
            with failures_of(path):
                entries += [
                    step_lists.save_step(draft, name, step, entries[-1] if entries else None)
                ]
            del step
        entries = allgather(comm, entries if is_first or series.comm else [])
        for each in own:
            with failures_of(path):
                draft.write_bytes(StepList(path).with_entries(entries))
                names = step_lists.move_steps_in(draft, path, each.undo)
                each.commit()
                step_lists.remove_steps(path, names)


def _write_hdf(path: Path, series: Series) -> None:
    """The first rank writes. Ranks that share the steps take turns to send it one."""
    rank, size = rank_and_size(series.comm)
    steps, comm = _steps_and_ranks(series[rank::size], series.comm)
    with together(comm), ExitStack() as stack:
        if is_first := rank_and_size(comm)[0] == 0:
            with failures_of(path):
                draft = stack.enter_context(Draft(path))
                opened = stack.enter_context(draft.path.open("w+b", buffering=0))
                file = StepFile(draft.path, Store.new(opened))
        for first in range(0, len(series), size):
            own = next(steps, None)
            for sender in range(min(size, len(series) - first)):
                whole = _on_first_rank(own, series.comm, sender)
                if whole is not None:
                    with failures_of(path):
                        file.add(whole)
            del own, whole
        allgather(comm, [])  # No rank has failed.
        if is_first:
            with failures_of(path):
                file.commit()
                opened.close()
                draft.commit()


def _on_first_rank(own: Any, comm: Any, sender: int) -> PartitionedDataSet | None:
    if not sender:
        return gathered(as_pieces(own)) if rank_and_size(comm)[0] == 0 else None
    sent = exchange(comm, {0: own.to_device("cpu")} if rank_and_size(comm)[0] == sender else {})
    return as_pieces(sent[sender]) if sent else None


def _steps_and_ranks(series: Series, comm: Any) -> tuple[Iterator[AnyDataSet], Any]:
    """The steps, and all ranks that write, which the first step tells if it is in pieces."""
    rest = map(check_step, series)
    if comm is not None:
        return rest, comm
    held = [next(rest)]

    def steps() -> Iterator[AnyDataSet]:
        yield held.pop()
        yield from rest

    return steps(), getattr(held[0], "comm", None)
