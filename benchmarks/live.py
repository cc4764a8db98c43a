"""A live view at 800 × 600, from a client's input to the frames that it has received and decoded.

The client drags as the page does, over the view's own socket, with two packets unanswered. Its
rival is the time that the target rate allows for a frame.
"""

import asyncio
import contextlib
import io
import itertools
import json
import math
import time
from typing import Any

import numpy as np

from benchmarks import meters
from benchmarks.harness import Case, Entry
from benchmarks.meters import Trial
from benchmarks.problems import Problem

SIZE = 800, 600
FRAMES = 60

JOBS = {
    "triangles": ("orbiting a million triangles", 30),
    "contour": ("dragging a contour's level in a 128³ grid", 10),
    "volume": ("orbiting a 256³ volume", 10),
}


def cases() -> dict[str, Case]:
    def case(job: str, title: str, rate: int) -> Case:
        entries = {
            "Tack": Entry("tack", f"{__name__}:dragging", problem, (job,), frame_time),
            "target": Entry("tack", f"{__name__}:dragging", problem, (job,), allowed_time),
        }
        return Case(f"{title}, at {rate} frames a second", entries, {"target": 1})

    return {f"live_{job}": case(job, *details) for job, details in JOBS.items()}


def problem(job: str) -> Problem:
    """Every frame has the whole size, shows something, and differs from the one before it."""
    return Problem((job,), lambda: [*SIZE, FRAMES, FRAMES - 1], tolerance=0)


def frame_time(solution: meters.Solution) -> tuple[float, Any]:
    made = solution.warm_trial.run()
    return made[0] / FRAMES, solution.warm_trial.result(made)


def allowed_time(solution: meters.Solution) -> tuple[float, Any]:
    (job,) = solution.inputs
    return 1 / JOBS[job][1], problem(job).answer()


def dragging(job: str) -> Trial:
    import tack.dataset as td
    from tack.rendering import Scene

    if job == "triangles":
        scene = Scene().add(td.contour(td.tangle(345), "tangle", 0), color="z")
        assert scene.actors[0].data.num_cells >= 1_000_000
    elif job == "contour":
        scene = Scene().add(td.tangle(128), color="z")
    else:
        scene = Scene().add_volume(td.tangle(256), "tangle")
    with contextlib.redirect_stdout(io.StringIO()):
        view = scene.show(size=SIZE, block=False, browser=False)
    setup = [
        {"type": "set", "id": "0/add", "value": 2},
        {"type": "set", "id": "0/step/0/by", "value": 0},
    ]
    setup *= job == "contour"

    def message(k: int) -> dict[str, Any]:
        if job == "contour":
            return {"type": "set", "id": "0/step/0/value", "value": 1 + 1.5 * math.sin(k / 5)}
        return {"type": "orbit", "x": 0.02, "y": 0.01 * math.cos(k / 5)}

    def run() -> tuple[float, list[Any]]:
        first, setup[:] = [*setup, {"type": "hello"}], []
        return asyncio.run(_drag(view.url, first, message))

    def result(made: tuple[float, list[Any]]) -> list[int]:
        frames = [np.asarray(frame) for frame in made[1]]
        shown = sum((frame[:, :600] < 200).any(axis=2).mean() > 0.05 for frame in frames)
        changed = sum(not np.array_equal(a, b) for a, b in itertools.pairwise(frames))
        return [*made[1][0].size, shown, changed]

    return Trial(run, result)


async def _drag(url: str, first: list[Any], message: Any) -> tuple[float, list[Any]]:
    import aiohttp
    from PIL import Image

    numbers, frames = itertools.count(1), []
    origin = url.rsplit("/", 2)[0]
    async with (
        aiohttp.ClientSession() as web,
        web.ws_connect(f"{url}socket", origin=origin) as link,
    ):

        async def send(*messages: Any) -> int:
            number = next(numbers)
            await link.send_json({"client": "bench", "number": number, "messages": messages})
            return number

        async def receive() -> tuple[int, bytes]:
            data = await link.receive_bytes()
            await link.send_str("seen")
            state = json.loads(data[4 : (end := 4 + int.from_bytes(data[:4]))])
            assert not state.get("error"), state["error"]
            return state["answered"]["bench"], data[end:]

        sent = await send(*first)
        answered, _ = await receive()
        start = time.perf_counter()
        while len(frames) < FRAMES:
            while sent - answered < 2:
                sent = await send(message(sent) | {"moving": True})
            answered, frame = await receive()
            frames += [Image.open(io.BytesIO(frame)).convert("RGB")] if frame else []
        seconds = time.perf_counter() - start
        # The view is left at rest, so that its refining takes nothing from the next case.
        sent = await send({"type": "rest"})
        while (await receive())[0] < sent:
            pass
    return seconds, frames
