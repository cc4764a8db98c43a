"""What is compared with what, at which size, and the ratio that Tack aims for."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from benchmarks import (
    algorithms,
    amr,
    expressions,
    figures,
    first_pictures,
    labels,
    large_cells,
    live,
    meshes,
    meters,
    particles,
    pieces,
    problems,
    reading,
    rendering,
    sampling,
    series,
    suite,
)
from benchmarks.harness import Case, Entry
from benchmarks.problems import Problem
from tack.codegen.llvm.target import host

FASTER = "the faster peer"
LABELS = ("Tack", "Numba", "Quadrants")
M = 2**20
ONE_THREAD = (
    ("TACK_CPU_THREADS", "1"),
    ("NUMBA_NUM_THREADS", "1"),
    ("QD_CPU_MAX_NUM_THREADS", "1"),
)


class Group(NamedTuple):
    """A table. A speed is the rival's figure over Tack's, and a cost is Tack's over the rival's."""

    name: str
    title: str
    cases: dict[str, Case]
    is_speed: bool = False
    mean_target: float | None = None


class Kernel(NamedTuple):
    """`speed` is the target against the faster peer, on a machine with 16 lanes."""

    title: str
    problem: Callable[..., Problem]
    size: int
    speed: float = 0.9


KERNELS = {
    "vector_add": Kernel("vector add, 16M", problems.vector_add, 16 * M),
    "saxpy": Kernel("SAXPY in place, 16M", problems.saxpy, 16 * M),
    "total": Kernel("sum, 16M", problems.total, 16 * M),
    "mandelbrot": Kernel("Mandelbrot, 1024², 256 steps", problems.mandelbrot, 1024, 8),
    "nbody": Kernel("N-body, 4,096", problems.nbody, 4096, 3),
    "jacobi": Kernel("Jacobi, 2048²", problems.jacobi, 2048),
    "matmul": Kernel("naive matrix product, 512²", problems.matmul, 512, 8),
    "transcendental": Kernel("sin·exp+log, 4M", problems.transcendental, 4 * M, 8),
}

MORE_KERNELS = {
    "gather": Kernel("indirect gather, 4M", problems.gather, 4 * M),
    "histogram": Kernel("histogram, 4M into 256 bins", problems.histogram, 4 * M),
    "scatter": Kernel("scatter-add, 4M into 4M cells", problems.scatter, 4 * M),
    "tree_walk": Kernel("tree walk, 512K queries of 32K keys", problems.tree_walk, M // 2),
    "stencil": Kernel("3-D stencil, 192³", problems.stencil, 192),
    "kepler": Kernel("Kepler's equation in f64, 512K", problems.kepler, M // 2),
    "particles": Kernel("vec3 particles, 1M", problems.particles, M),
    "nbody_columns": Kernel("N-body on separate x, y and z, 4,096", problems.nbody, 4096),
}

COMMANDS = "benchmarks.frameworks.commands"
SOLIDS = ("hexahedra", "tetrahedra")
FILTERS = ("contour", "slice", "clip", "threshold", "surface", "gradients")
MAIN_JOBS = [
    *((name, kind) for name in ("contour", "clip", "surface") for kind in SOLIDS),
    *((name, "hexahedra") for name in ("slice", "threshold", "to_points")),
]
"""With the contour of a grid, the ten jobs of the geometric mean."""

OTHER_JOBS = [
    *((name, "tetrahedra") for name in ("slice", "threshold", "to_points")),
    *((name, kind) for name in ("gradients", "volumes") for kind in SOLIDS),
    ("contour_any", "polyhedra"),
]

THREAD_SIZES = (10, 100, 10**3, 10**4, 3 * 10**4, 10**5, 3 * 10**5, 10**6, 10**7, 10**8)


def groups(cache_folder: str) -> list[Group]:
    cached = (("TACK_CACHE", "write"), ("TACK_CACHE_DIR", cache_folder))
    return [
        Group("suite", "Published algorithms", _suite("suite", ()), True, 1.5),
        Group("suite_serial", "The same on one thread", _suite("serial", ONE_THREAD), True, 1.5),
        Group("kernels", "Kernels", _speeds(KERNELS), True, _for_this_machine(2.5)),
        Group("more", "Kernels of other kinds", _speeds(MORE_KERNELS), True),
        Group("checks", "What index checks cost", _checks(), False, 1.05),
        Group("call", "A warm call", _warm_call()),
        Group("steps", "Small steps in one call", _small_steps()),
        Group("compile", "A first call, with no disk cache", _first_calls()),
        Group("scaling", "What compile time depends on", _compile_scaling(cached)),
        Group("abstraction", "What abstractions cost", _abstractions()),
        Group("threads", "Default threads", _threads()),
        Group("footprint", "Idle time and memory", _footprint()),
        Group("algorithms", "Algorithms, 16M", _algorithms(), True),
        Group("growth", "Algorithms' time and memory", _growth()),
        Group("reading", "Reading a million cells", reading.cases()),
        Group("formats", "Reading a million cells in other formats", reading.other_cases()),
        Group("series", "Steps of a million cells", series.cases()),
        Group("filters", "Filters", _filters(), True, 5),
        Group("more_filters", "Other filters and measures", _more_filters(), True),
        Group("labels", "Surfaces around labels", _label_surfaces(), True),
        Group("surface_filters", "Smoothing and decimating", _surface_filters(), True),
        Group("filter_memory", "Filters' peak memory", _filter_memory()),
        Group("mesh_growth", "What meshes cost", _mesh_growth()),
        Group("large_cells", "One cell with many corners", large_cells.cases()),
        Group("expressions", "Five terms on 10M points", expressions.cases(), True),
        Group("sampling", "Sampling and searching", sampling.speeds(), True),
        Group("particles", "Particles in unsteady flow", particles.speeds(), True),
        Group("locators", "What locators cost", sampling.costs()),
        Group("ranks", "Two ranks of one thread", pieces.on_ranks(), True),
        Group("pieces", "What pieces cost", pieces.costs()),
        Group("many_pieces", "A thousand small pieces", pieces.many()),
        Group("amr", "A thousand boxes of AMR", amr.cases()),
        Group("ghosts", "Making ghosts", pieces.ghosts(), True),
        Group("import", "Importing", {"import_tack": _importing()}),
        Group("start", "A new process to its first contour", _first_contours(cached)),
        Group("cold", "A first picture, with an empty cache", first_pictures.cases(None), False, 1),
        Group("warm", "The same with a warm cache", first_pictures.cases(cached), False, 0.4),
        Group("pictures", "Pictures", rendering.cases(cached), True),
        Group("figures", "Figures", figures.cases(), True),
        Group("live", "A live view", live.cases(), True),
    ]


def _entry(framework: str, function: str, problem: Any, *size: Any, **options: Any) -> Entry:
    solution = f"benchmarks.frameworks.with_{framework}:{function}"
    return Entry(framework, solution, problem, size, **options)


def _study(function: str, problem: Any, *size: int, **options: Any) -> Entry:
    return Entry("tack", f"benchmarks.frameworks.tack_studies:{function}", problem, size, **options)


def _all_three(function: str, problem: Any, size: int, **options: Any) -> dict[str, Entry]:
    return {label: _entry(label.lower(), function, problem, size, **options) for label in LABELS}


def _pair(
    title: str, subject: Entry, baseline: Entry, target: float | None, unit: str = "s"
) -> Case:
    return Case(title, {"Tack": subject, "baseline": baseline}, {"baseline": target}, unit)


def _for_this_machine(speed: float) -> float:
    return max(speed * host().lanes / 16, 0.9)


def _speeds(kernels: dict[str, Kernel]) -> dict[str, Case]:
    return {
        name: Case(title, _all_three(name, problem, size), {FASTER: _for_this_machine(speed)})
        for name, (title, problem, size, speed) in kernels.items()
    }


def _suite(prefix: str, environment: Any) -> dict[str, Case]:
    def entry(framework: str, *size: Any) -> Entry:
        solution = f"benchmarks.suite.solutions:by_{framework}"
        return Entry(framework, solution, suite.problem, size, environment=environment)

    return {
        f"{prefix}_{name}": Case(
            name, {label: entry(label.lower(), name, b.size) for label in LABELS}, {FASTER: 0.9}
        )
        for name, b in suite.SUITE.items()
    }


def _checks() -> dict[str, Case]:
    cases = {}
    for name, (title, problem, size, _) in (KERNELS | MORE_KERNELS).items():
        checked = _entry("tack", name, problem, size)
        unchecked = checked._replace(solution=checked.solution.replace("_tack", "_unchecked"))
        cases[f"{name}_checked"] = _pair(title, checked, unchecked, 1.25)
    return cases


def _warm_call() -> dict[str, Case]:
    entries = {
        "Tack": _entry("tack", "vector_add", problems.vector_add, 16),
        "serial Numba": _entry("numba", "serial_add", problems.vector_add, 16),
    }
    return {"warm_call": Case("vector add, 16", entries, {"serial Numba": 4})}


def _small_steps() -> dict[str, Case]:
    def case(n: int) -> Case:
        entries = {
            "Tack": _entry("tack", "small_steps", problems.small_steps, n),
            "Numba": _entry("numba", "small_steps", problems.small_steps, n),
            "serial Numba": _entry("numba", "serial_steps", problems.small_steps, n),
        }
        return Case(f"1,000 steps of {n:,}", entries, {"Numba": 1, "serial Numba": 1})

    return {f"steps_{n}": case(n) for n in (16, 100, 1000, 10_000, 100_000)}


def _first_calls() -> dict[str, Case]:
    """The inputs are tiny, so that running takes no time."""
    cases = {
        f"compile_{name}": Case(
            kernel.title.partition(",")[0],
            _all_three(name, kernel.problem, 32, meter=meters.first_call),
            {"Numba": 0.25, "Quadrants": 1.5},
        )
        for name, kernel in KERNELS.items()
    }
    cold = _all_three("vector_add", problems.vector_add, 32, meter=meters.from_import, fresh=True)
    title = "a new process, from the import to vector add's result"
    return {**cases, "very_first_call": Case(title, cold, {"Numba": 0.25, "Quadrants": 1.5})}


def _compile_scaling(cached: Any) -> dict[str, Case]:
    """A quarter more than the ideal ratio passes for linear, and a half more for the same."""
    body = partial(_study, "statements", problems.statements, meter=meters.first_call)
    table = partial(_study, "scratch_table", problems.scratch_table, meter=meters.first_call)
    compiled = _entry("tack", "nbody", problems.nbody, 32, meter=meters.first_call)
    hit = compiled._replace(meter=meters.first_call_again, environment=cached)
    return {
        "cache_hit": _pair("a cache hit against a compile, N-body", hit, compiled, 0.2),
        **{
            f"statements_{n}": _pair(f"{n:,} statements against 250", body(n), body(250), n / 200)
            for n in (500, 1000, 2000)
        },
        "scratch_table": _pair("a scratch table of 70² against 20", table(70**2), table(20), 1.5),
    }


def _abstractions() -> dict[str, Case]:
    """A tenth more passes for as fast."""
    by_hand = _study("nbody_by_hand", problems.nbody, 2048)
    return {
        "nested_call": _pair(
            "a call with an object three levels deep against its three arrays",
            _study("nested_add", problems.vector_add, 16),
            _entry("tack", "vector_add", problems.vector_add, 16),
            3,
        ),
        "vector_code": _pair(
            "N-body with vectors against scalars",
            _entry("tack", "nbody", problems.nbody, 2048),
            by_hand,
            1.1,
        ),
        "vector_streaming": _pair(
            "particles with vectors against scalars",
            _entry("tack", "particles", problems.particles, M),
            _study("particles_by_hand", problems.particles, M),
            1.1,
        ),
        "class_code": _pair(
            "N-body with device classes against scalars",
            _study("nbody_with_classes", problems.nbody, 2048),
            by_hand,
            1.1,
        ),
    }


def _threads() -> dict[str, Case]:
    """The kernel has the least work that an iteration can, where threads most easily lose."""
    cases = {}
    for meter, how in (meters.steady, "back to back"), (meters.paused, "after a pause"):
        for n in THREAD_SIZES:
            default = _study("increment", problems.increment, n, meter=meter)
            alone = default._replace(environment=(("TACK_CPU_THREADS", "1"),))
            entries = {"default": default, "one thread": alone}
            cases[f"{meter.__name__}_{n}"] = Case(f"{n:,}, {how}", entries, {"one thread": 1.1})
    return cases


def _footprint() -> dict[str, Case]:
    launch = partial(_study, "increment", problems.increment, 16 * M)
    contour = partial(_study, "contour", problems.contour, 128)
    return {
        "idle": _pair(
            "processor time against wall time, from 2 ms after a threaded launch",
            launch(meter=partial(meters.resting, time.process_time)),
            launch(meter=partial(meters.resting, time.perf_counter)),
            0.01,
        ),
        "contour_memory": _pair(
            "the contour's peak beyond its input and output, against the two together",
            contour(meter=partial(meters.peak_memory, with_output=False)),
            contour(meter=meters.data_size),
            1,
            unit="B",
        ),
        "contour_peak": _pair(
            "the same with the output counted in the peak",
            contour(meter=partial(meters.peak_memory, with_output=True)),
            contour(meter=meters.data_size),
            None,
            unit="B",
        ),
    }


def _job(framework: str, name: str, size: int, **options: Any) -> Entry:
    solution = f"benchmarks.algorithms:by_{framework}"
    return Entry(framework, solution, algorithms.problem, (name, size), **options)


def _algorithms() -> dict[str, Case]:
    cases = {}
    for name, job in algorithms.JOBS.items():
        if name in algorithms.REDUCTIONS:
            peer = _entry("numba", "reduction", algorithms.problem, name, 16 * M)
        else:
            peer = _job("numpy", name, 16 * M, meter=_meter_for(name))
        entries = {"Tack": _job("tack", name, 16 * M, meter=peer.meter), "peer": peer}
        cases[name] = Case(job.title, entries, {"peer": job.speed})
    return cases


def _meter_for(name: str) -> meters.Meter:
    return meters.once if "sort" in name else meters.steady


def _growth() -> dict[str, Case]:
    cases = {}
    for name in "sum", "scan_f32", "sort_by_key", "binning", "compress", "segments_short":
        large, usual = (_job("tack", name, n * M, meter=_meter_for(name)) for n in (160, 16))
        title = f"{algorithms.JOBS[name].title}: 160M against 16M"
        cases[f"{name}_160M"] = _pair(title, large, usual, 15)
    for name in "argsort_i32", "sort_by_key":
        sort = partial(_job, "tack", name, 16 * M)
        cases[f"{name}_scratch"] = _pair(
            f"{algorithms.JOBS[name].title}: scratch against 16M keys and values",
            sort(meter=partial(meters.peak_memory, with_output=False)),
            _job("tack", "argsort_i32", 16 * M, meter=meters.data_size),
            1.01,
            unit="B",
        )
    return cases


def _on_mesh(framework: str, *size: Any, meter: meters.Meter = meters.afresh) -> Entry:
    return Entry(framework, f"benchmarks.meshes:by_{framework}", meshes.problem, size, meter)


def _beside_vtk(name: str, kind: str, targets: Any, unit: str = "s", **options: Any) -> Case:
    entries = {label: _on_mesh(label.lower(), name, kind, **options) for label in ("Tack", "VTK")}
    return Case(f"{meshes.JOBS[name].title}, {kind}", entries, targets, unit)


def _more_filters() -> dict[str, Case]:
    return {
        f"{name}_{kind}": _beside_vtk(name, kind, {"VTK": 5 if name == "volumes" else 2})
        for name, kind in OTHER_JOBS
    }


def _filters() -> dict[str, Case]:
    contours = {
        "Tack": _study("contour", problems.contour, 128),
        "VTK": _entry("vtk", "contour", problems.contour, 128),
    }
    return {
        "contour": Case("contour, wavelet(128)", contours, {FASTER: 3}),
        **{f"{name}_{kind}": _beside_vtk(name, kind, {FASTER: 3}) for name, kind in MAIN_JOBS},
    }


def _label_surfaces() -> dict[str, Case]:
    entries = {
        label: Entry(name, f"benchmarks.labels:by_{name}", labels.problem, (256,), meters.once)
        for label, name in (("Tack", "tack"), ("VTK", "vtk"))
    }
    return {"label_surfaces": Case("100 labels in 256³ voxels", entries, {"VTK": None})}


def _surface_filters() -> dict[str, Case]:
    def entry(framework: str, name: str) -> Entry:
        solution = f"benchmarks.meshes:surface_by_{framework}"
        return Entry(framework, solution, meshes.surface_problem, (name,), meters.once)

    return {
        name: Case(
            f"{job.title}, 1.1M triangles",
            {label: entry(label.lower(), name) for label in ("Tack", "VTK")},
            {"VTK": 3},
        )
        for name, job in meshes.SURFACE_JOBS.items()
    }


def _filter_memory() -> dict[str, Case]:
    peak = {"unit": "B", "meter": meters.resident_peak}
    contours = {
        label: e._replace(meter=meters.resident_peak)
        for label, e in _filters()["contour"].entries.items()
    }
    return {
        "contour_resident": Case("contour, wavelet(128)", contours, {"VTK": 1}, "B"),
        **{
            f"{name}_{kind}_resident": _beside_vtk(name, kind, {"VTK": 1}, **peak)
            for name, kind in MAIN_JOBS + OTHER_JOBS
        },
    }


def _mesh_growth() -> dict[str, Case]:
    cases = {}
    for kind in SOLIDS:
        cases[f"faces_{kind}"] = _pair(
            f"the peak of deriving faces against the connectivity, {kind}",
            _on_mesh("tack", "faces", kind, meter=meters.resident_peak),
            _on_mesh("tack", "faces", kind, meter=meters.data_size),
            4,
            unit="B",
        )
    for name in "volumes", "to_points", "contour", "threshold":
        mixed, pure = (_on_mesh("tack", name, k) for k in ("mostly hexahedra", "hexahedra"))
        title = f"{meshes.JOBS[name].title}: 1% polyhedra against none"
        cases[f"{name}_mixed"] = _pair(title, mixed, pure, 1.5)
    for name in "volumes", "to_points", *FILTERS:
        large, usual = (_on_mesh("tack", name, "hexahedra", scale) for scale in (10, 1))
        title = f"{meshes.JOBS[name].title}: 10M hexahedra against 1M"
        cases[f"{name}_10M"] = _pair(title, large, usual, 15)
    return cases


def _importing() -> Case:
    def entry(package: str) -> Entry:
        solution = f"{COMMANDS}:importing"
        return Entry(package, solution, problems.importing, (package,), meters.self_timed)

    return Case("import tack", {"Tack": entry("tack"), "NumPy": entry("numpy")}, {"NumPy": 1.5})


def _first_contours(cached: Any) -> dict[str, Case]:
    def entry(framework: str, environment: Any = ()) -> Entry:
        solution = f"{COMMANDS}:first_contour"
        return Entry(
            framework, solution, problems.first_contour, (framework,), meters.once, environment
        )

    return {
        f"first_contour_{name}": Case(
            title, {"Tack": entry("tack", cache), "PyVista": entry("pyvista")}, {"PyVista": most}
        )
        for name, title, cache, most in (
            ("warm", "with a warm kernel cache", cached, 1),
            ("cold", "with none", (), 4),
        )
    }
