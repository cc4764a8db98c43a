"""Print each job's kernels. A star marks a main kernel. Sectors are for 4 bytes in each thread."""

import argparse
import time

from tests.gpu_shape import profiler
from tests.gpu_shape.jobs import JOBS, LIBRARY

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of: {', '.join(JOBS)}")
jobs = parser.parse_args().jobs or [*LIBRARY, "saxpy"]
if unknown := set(jobs) - set(JOBS):
    parser.error(f"no job is called {min(unknown)}: see --help")

with profiler.start() as process:
    for job in jobs:
        start = time.perf_counter()
        kernels = process.submit(profiler.profile, job).result()
        title = f"{job} ({time.perf_counter() - start:.1f} s)"
        print(f"\n{title:28} runs groups regs spills stack share  mean  streaming sectors")
        for k in kernels:
            worst = sorted(k.streaming.items(), key=lambda item: -item[1])
            shown = worst[:1] + [each for each in worst[1:4] if each[1] > 8]
            print(
                f"{'*' if k.share >= profiler.MAIN_SHARE else ' '} {k.name:26.26} {k.launches:4}",
                f"{k.groups:6} {k.registers:4} {k.spills:6} {k.stack:5} {k.share:5.0%}",
                f"{k.sectors / max(k.requests, 1):5.1f}",
                f"\n{'':71}".join(f"{sectors:3g} {access:.70}" for access, sectors in shown),
                *[f"\n  THE REPLAY DIFFERS in {k.wrong} of {k.checked} bytes"] * bool(k.wrong),
                flush=True,
            )
