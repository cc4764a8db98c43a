"""Talking to the other ranks of a communicator. With None for one, this process is alone.

Every call here starts by asking all ranks whether one has failed. A rank that leaves `together`
with an error answers the next such question, wherever the others ask it, so that none waits. Each
also says what it is about to do, so that ranks that are out of step raise an error and do not hang.
"""

from __future__ import annotations

import enum
import functools
import pickle
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from tack.algorithms.tiles import ceil_div
from tack.extras import require

T = TypeVar("T")

_SPIN = 1e-4
"""How many seconds a rank waits for the others before it starts to sleep."""


class _Step(enum.IntEnum):
    END = 0
    ALL_REDUCE = 1
    ALLGATHER = 2
    EXCHANGE = 3


def rank_and_size(comm: Any) -> tuple[int, int]:
    return (0, 1) if comm is None else (comm.Get_rank(), comm.Get_size())


def share(items: Sequence[T], rank: int, size: int) -> Sequence[T]:
    """A rank's run of the items. Rank 0 has the first."""
    return items[ceil_div(len(items) * rank, size) : ceil_div(len(items) * (rank + 1), size)]


@contextmanager
def together(comm: Any) -> Iterator[None]:
    """An error on any rank within this context is raised on all: the lowest rank's."""
    if comm is None:
        yield
        return
    failures = _private(comm).failures
    try:
        yield
    except Exception as error:
        # If the ranks have failed together since, this is what has become of that error.
        if _private(comm).failures > failures:
            raise
        _check(comm, _Step.END, error)
    _check(comm, _Step.END)


def allgather(comm: Any, items: Sequence[T]) -> list[T]:
    """All ranks' items, in the order of the ranks."""
    if comm is None:
        return list(items)
    _check(comm, _Step.ALLGATHER)
    return [item for its_items in _private(comm).allgather(list(items)) for item in its_items]


def all_reduce_max(comm: Any, number: int) -> int:
    """The highest of the ranks' numbers, at a cost that hardly grows with how many they are."""
    return number if comm is None else _check(comm, _Step.ALL_REDUCE, number=number)


def exchange(comm: Any, outgoing: Mapping[int, T]) -> dict[int, T]:
    """Send each payload to its rank, and give those that came, by sender in rising order.

    Large NumPy arrays in a payload travel as buffers, of any size.
    """
    if comm is None:
        return dict(outgoing)
    _check(comm, _Step.EXCHANGE)
    private, (rank, size), mpi = _private(comm), rank_and_size(comm), _mpi()
    is_addressed, expected = np.zeros(size, np.int32), np.zeros(1, np.int32)
    is_addressed[[other for other in outgoing if other != rank]] = 1
    private.Reduce_scatter_block(is_addressed, expected)
    sends = [private.isend(payload, other) for other, payload in outgoing.items() if other != rank]
    incoming, status = {rank: outgoing[rank]} if rank in outgoing else {}, mpi.Status()
    for _ in range(expected[0]):
        payload = private.recv(status=status)
        incoming[status.source] = payload
    for send in sends:
        send.wait()
    return dict(sorted(incoming.items()))


def _check(comm: Any, step: _Step, error: Exception | None = None, number: int = 0) -> int:
    """Raise the error of the lowest rank that has one, or else give the highest number."""
    private, (rank, size), mpi = _private(comm), rank_and_size(comm), _mpi()
    report = np.array([0 if error is None else size - rank, number, step, -step], np.int64)
    _wait_for(private.Iallreduce(mpi.IN_PLACE, report, mpi.MAX))
    failure, number, last_step, minus_first_step = report.tolist()
    if not failure and last_step == -minus_first_step:
        return int(number)
    private.failures += 1
    if not failure:
        raise RuntimeError(
            "the ranks are out of step: all must make the same collective calls, in the same order"
        )
    failed = size - failure
    sent = private.bcast(_portable(error) if rank == failed else None, failed)
    if error is None or rank != failed:
        error = sent
        sent.add_note(f"This was raised on rank {failed}.")
    raise error


def _wait_for(request: Any) -> None:
    """MPI would spin, and keep a core from the very rank that it waits for."""
    start = time.perf_counter()
    while not request.Test():
        if (waited := time.perf_counter() - start) > _SPIN:
            time.sleep(min(waited / 32, 0.005))


def _portable(error: Exception | None) -> Any:
    try:
        return pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")


def _private(comm: Any) -> Any:
    """Tack's own copy of a communicator, on which no message of the user's can be mistaken."""
    if (private := comm.Get_attr(_private_key())) is None:
        private = require("mpi4py.util.pkl5", "mpi").Intracomm(comm.Dup())
        private.failures = 0
        comm.Set_attr(_private_key(), private)
    return private


@functools.cache
def _private_key() -> int:
    return int(_mpi().Comm.Create_keyval(delete_fn=lambda comm, key, private: private.Free()))


def _mpi() -> Any:
    return require("mpi4py.MPI", "mpi")
