"""Adding one step to a file, so that the steps before it stay readable whatever happens."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tack.dataset import PartitionedDataSet
from tack.dataset.model.collective import AnyDataSet
from tack.dataset.pieces.ghosts import as_pieces
from tack.dataset.ranks import allgather, rank_and_size, together
from tack.io.hdf5.store import Store
from tack.io.writing import step_lists
from tack.io.writing.savers import LISTS_OF_STEPS, failures_of, gathered
from tack.io.writing.staging import Draft
from tack.io.writing.step_lists import StepList
from tack.io.writing.temporal_hdf import StepFile


def append_step(path: Path, step: AnyDataSet) -> None:
    with failures_of(path):
        if path.suffix.lower() in LISTS_OF_STEPS:
            _append_to_list(path, step)
        elif (whole := gathered(as_pieces(step))) is not None:
            _append_to_hdf(path, whole, step.metadata["time"])


def _append_to_list(path: Path, step: AnyDataSet) -> None:
    comm = getattr(step, "comm", None)
    with together(comm), ExitStack() as stack, together(comm):
        plans = []
        if is_first := rank_and_size(comm)[0] == 0:
            draft = stack.enter_context(Draft(path))
            steps = StepList(path, path.read_bytes() if path.exists() else b"")
            _check_order(step.metadata["time"], [entry.time for entry in steps.entries])
            plans.append((draft.path, steps.next_name(), next(reversed(steps.entries), None)))
        place, name, previous = allgather(comm, plans)[0]
        entry = step_lists.save_step(place, name, step, previous)
        allgather(comm, [])  # All ranks have written.
        if is_first:
            place.write_bytes(steps.with_entries([entry]))
            step_lists.move_steps_in(place, path, draft.undo)
            draft.commit()


def _append_to_hdf(path: Path, step: PartitionedDataSet, time: float) -> None:
    with Draft(path) as draft:
        if not (path.exists() and path.stat().st_size):
            with draft.path.open("w+b", buffering=0) as opened:
                _add(StepFile(draft.path, Store.new(opened)), step)
            return draft.commit()
        with path.open("r+b", buffering=0) as opened:
            if (store := Store.resumed(opened)) is None:
                raise ValueError(
                    "Tack did not write it as a series, or it has been changed since: append to "
                    "another file, or first write it again with io.open(path).save(path)"
                )
            file = StepFile(path, store)
            _check_order(time, [file.last_time])
            with store.growing():
                _add(file, step)


def _add(file: StepFile, step: PartitionedDataSet) -> None:
    file.add(step)
    file.commit()


def _check_order(time: float, times: Sequence[float]) -> None:
    if times and time <= (last := max(times)):
        raise ValueError(
            f"its last step is at time {last!r}, and a new one must be later, unlike {time!r}: "
            "skip the steps that it has, or keep only its first n with io.open(path)[:n].save(path)"
        )
