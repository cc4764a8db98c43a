"""The steps of some files, as one run of rising times."""

from __future__ import annotations

import bisect
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tack.io import formats
from tack.io.errors import as_read_error
from tack.io.series.clocks import Clocks
from tack.notices import warn


class FileStep(NamedTuple):
    """A file, the number of one of its steps, and that step's own time."""

    path: Path
    step: int
    time: float | None
    time_units: str = ""


def steps_in(*paths: Path) -> list[list[FileStep]]:
    """Each file's finished steps.

    Where a file must be read for its times and the first has none, the rest are taken to be alike.
    """
    found, timeless = [], set()
    clocks = Clocks()
    for path in paths:
        with as_read_error(path):
            format = formats.of(path)
            if format.clock:
                times, units = clocks.times_of(format.clock(path))
                steps = [FileStep(path, step, time, units) for step, time in enumerate(times)]
                found.append(steps or [FileStep(path, 0, None)])
                continue
            times = [] if format in timeless else (format.finished_times or format.times)(path)
        if format.has_slow_times and not times:
            timeless.add(format)
        steps = [FileStep(path, step, time) for step, time in enumerate(times)]
        found.append(steps or [FileStep(path, 0, None)])
    return found


def timeline(files: list[list[FileStep]], given: Any) -> tuple[list[FileStep], Any]:
    """The steps of a series, and their times."""
    steps = [step for file in files for step in file]
    if given is None:
        return _by_own_times(files)
    if np.ndim(given) != 1:
        raise ValueError(f"times must be a finite number for each step, not {given!r}")
    if len(given) != len(steps) and len(given) != len(steps := _by_own_times(files)[0]):
        raise ValueError(f"there are {len(given):,} times for {len(steps):,} steps")
    return steps, given


def _by_own_times(files: list[list[FileStep]]) -> tuple[list[FileStep], Sequence[float]]:
    steps = [step for file in files for step in file]
    timed = [step for step in steps if step.time is not None and math.isfinite(step.time)]
    times = {step.time for step in timed}
    if len(steps) == len(files):
        if len(times) == len(steps):
            steps.sort(key=_time)
            return steps, [*map(_time, steps)]
        if len(times) > 1:
            warn(f"{_why_not_distinct(steps)}, so the steps are at 0, 1, 2 and on: pass times=")
        return steps, range(len(steps))
    if len(times) < 2 or any(step.time is None for step in steps):
        warn(f"{_why_not_distinct(steps)}, so the steps are at 0, 1, 2 and on: pass times=")
        return steps, range(len(steps))
    joined = _joined(timed)
    _warn_of_losses(files, joined)
    return joined, [*map(_time, joined)]


def _time(step: FileStep) -> float:
    return math.nan if step.time is None else step.time


def _why_not_distinct(steps: list[FileStep]) -> str:
    for step in steps:
        if not math.isfinite(_time(step)):
            return f"{step.path} has no time"
    [(time, count)] = Counter(map(_time, steps)).most_common(1)
    last = next(step for step in reversed(steps) if step.time == time)
    return f"{count:,} steps are at the time {time:g}, the last of them in {last.path}"


def _joined(steps: list[FileStep]) -> list[FileStep]:
    """Each run replaces the earlier steps from its first time to its last."""
    joined: list[FileStep] = []
    for run in _runs(steps):
        start = bisect.bisect_left(joined, _time(run[0]), key=_time)
        joined[start : bisect.bisect_right(joined, _time(run[-1]), key=_time)] = run
    return joined


def _runs(steps: list[FileStep]) -> Iterator[list[FileStep]]:
    """A run is of one file, and its times rise."""
    run: list[FileStep] = []
    for step in steps:
        if run and (step.path != run[-1].path or _time(step) <= _time(run[-1])):
            yield run
            run = []
        run.append(step)
    yield run


def _warn_of_losses(files: list[list[FileStep]], joined: list[FileStep]) -> None:
    """That a restart's file overlaps the one before is usual, and gets no warning."""
    kept = Counter(step.path for step in joined)
    for file in files:
        path, times = file[0].path, np.array([*map(_time, file)])
        if not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
            warn(
                f"the times in {path} do not rise, so {kept[path]:,} of its {len(file):,} steps "
                "are kept, in order of time: where they overlap, the later ones. To keep all, "
                "pass times="
            )
        elif not kept[path]:
            warn(f"{path} is left out, since later files cover all its times")
