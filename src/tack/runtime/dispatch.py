"""From a kernel and a signature to something that can be launched, by the cache or the compiler."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from types import FunctionType
from typing import TYPE_CHECKING, Any

from tack.compiler import formulas
from tack.compiler.dependencies import Dependencies, Step, Variable, fingerprint
from tack.compiler.interface import Interface
from tack.compiler.signature import (
    ArraySpec,
    Derive,
    Digest,
    Options,
    Spec,
    array_slots,
    static_values,
)
from tack.lang.source import PACKAGE_FOLDER
from tack.lang.types import TYPES_BY_NAME, ScalarType
from tack.runtime import arguments, devices, outside, profiling, progress, races, records, settings
from tack.runtime.backends.base import Backend, Binary, Compiler, Tuning
from tack.runtime.locks import COMPILER_LOCK

if TYPE_CHECKING:
    from tack.compiler.frontend import Translation

__all__ = ["get_backend"]

_MODES = ("ir", "source", "optimized", "assembly")

_SMALL_BYTES = 2 * 2**20
"""The largest array that code on trial is given."""

_SMALL_JOB = 200_000
"""The most items in a job whose kernels may start on trial."""

_in_large_job = ContextVar("in_large_job", default=False)


@contextmanager
def job(items: int) -> Iterator[None]:
    """Say that the launches in a block work through so many items, such as a mesh's cells.

    Most kernels of a large job have small arrays, but would use up a trial within a few calls.
    """
    token = _in_large_job.set(_in_large_job.get() or items > _SMALL_JOB)
    try:
        yield
    finally:
        _in_large_job.reset(token)


def get_backend(device: str | devices.Device | None = None) -> Backend:
    """The backend of a device, or of the default device, which says what that device can do.

    Its attributes are `name`, `description`, `supports_f64`, `supports_workgroups`,
    `prefers_workgroups`, `supports_device_reductions`, `supported_dtypes` and
    `supported_atomic_dtypes`.

    >>> tack.runtime.dispatch.get_backend().supports_f64
    True
    """
    return devices.backend_of(device)


@dataclass(frozen=True)
class Request:
    """Everything about a call that decides its code.

    Attributes:
        specs: Those of the parameters, and then those of the `outside` variables.
        example: The call's flat list, without its arrays. Code may assume things of its integers.
    """

    function: FunctionType
    specs: dict[str, Spec]
    outside: tuple[Variable, ...]
    example: tuple[Any, ...]
    mode: settings.Mode
    lanes: int | None
    workgroup_size: int
    checked: bool
    default_float: ScalarType | None
    may_assume: bool = True
    disjoint: bool = True

    @property
    def is_users(self) -> bool:
        return not self.function.__code__.co_filename.startswith(PACKAGE_FOLDER)

    def options(self, compiler: Compiler) -> Options:
        debug = self.mode.debug
        return Options(
            compiler.fma,
            compiler.has_f64,
            debug,
            self.workgroup_size,
            self.default_float,
            self.is_users,
            self.checked,
            disjoint=self.disjoint and self.is_users,
            may_assume=self.may_assume and not debug,
            may_retry=self.may_assume and self.disjoint and self.is_users and not debug,
            finds_races=debug and compiler.finds_races,
            prefetches=compiler.prefetches and not debug,
            has_subgroups=compiler.has_subgroups,
        )

    @functools.cached_property
    def arrays(self) -> dict[int, ArraySpec]:
        return array_slots(self.specs.values())

    @functools.cached_property
    def devices(self) -> dict[str, str]:
        """The devices of the arrays, each with the name of an array there."""
        found: dict[str, str] = {}
        named = [*self.specs.items()]
        for name, spec in named:
            if isinstance(spec, ArraySpec):
                found.setdefault(spec.device, name)
            elif isinstance(spec, tuple) and spec[0] == "object":
                named += [
                    (f"{name}.{x}", inner) for x, inner in zip(spec[2], spec[3:], strict=True)
                ]
            elif isinstance(spec, tuple) and spec[0] == "tuple":
                named += [(f"{name}[{k}]", inner) for k, inner in enumerate(spec[1:])]
        return found

    def is_small(self, flat: list[Any]) -> bool:
        return not _in_large_job.get() and all(flat[s + 1] <= _SMALL_BYTES for s in self.arrays)

    def tiers(self, flat: list[Any]) -> list[str]:
        """The tiers that would do for a first call, best first.

        A filter needs dozens of the library's kernels. A user's own are few, and get timed.
        """
        if self.mode.tier:
            wanted = [self.mode.tier]
        else:
            may_try = not self.is_users and not self.mode.cpu_lanes and self.is_small(flat)
            wanted = ["optimized", "trial"] if may_try else ["optimized"]
        return [tier for tier in wanted if tier in self.backend().compiler.tiers] or ["optimized"]

    def backend(self) -> Backend:
        found = self.devices
        if len(found) > 1:
            places = ", ".join(f"`{name}` is on {device}" for device, name in found.items())
            raise ValueError(
                f"a kernel's arrays must be on one device, but {places}: copy an array over with "
                "tack.array(values, device=...)"
            )
        return devices.backend_of(next(iter(found), None))


class Specialization:
    """A kernel compiled for one signature.

    Attributes:
        guards: Lookups that must still give the same objects for this code to be right.
        allowance: While quick code is on trial, the seconds that it may still run.
        derived: The cached properties that the kernel reads and its arguments still lack. If there
            are any, there is no code: the arguments have another signature once they have them.
        unread: The same for the variables outside the kernel that the call does not pass yet.
        suits: If the code assumes something of a call's sizes, the test of a flat list.
    """

    def __init__(self, request: Request, tiers: list[str], derive: Derive | None = None) -> None:
        self._request = request
        self._fallbacks: dict[object, list[Specialization]] = {}
        self._load(tiers, derive)

    def _load(self, tiers: list[str], derive: Derive | None = None) -> None:
        request, backend, start = self._request, self._request.backend(), time.perf_counter()
        tunings = [Tuning(request.lanes, request.disjoint, tier) for tier in tiers]
        binary, self._interface, dependencies = _load_or_compile(
            request, backend.compiler, tunings, derive
        )
        self.guards, self.derived = dependencies.guards, self._interface.derived
        self.unread, assumed = tuple(dependencies.unread), self._interface.assumptions
        self.suits = formulas.test_of(assumed) if assumed else None
        if self.derived or self.unread:
            return
        self._classes = [each if isinstance(each, type) else None for each in dependencies.known]
        launch = backend.load(binary)
        if self._interface.messages:
            current = functools.partial(_current_interface, request, self._interface)
            launch = functools.partial(records.launch, launch, self._interface, current)
        if self._interface.watched:
            launch = functools.partial(
                races.launch_watched, launch, self._interface, request.arrays
            )
        if self._interface.temporaries:
            sizes = [
                (formulas.evaluator(size), TYPES_BY_NAME[type].itemsize)
                for size, type in self._interface.temporaries
            ]
            launch = functools.partial(_launch_with_temporaries, launch, backend, sizes)
        self._code, self._tiers, self.allowance = launch, tiers, binary.allowance
        profiling.record(
            request.function, profiling.Usage(compile_time=time.perf_counter() - start)
        )

    @property
    def launch(self) -> Callable[[list[Any]], Any]:
        """Takes the flat arguments. What it gives is None, or something for `finish`."""
        return self._code if self.allowance is None else self._launch_on_trial

    def is_current(self) -> bool:
        return all(lookup() is value for lookup, value in self.guards)

    def finish(self, outcome: Any, flat: list[Any]) -> Any:
        """The call's result."""
        if outcome is NotImplemented or outcome is Ellipsis:
            return self._fallback(outcome, flat).run(flat)
        return records.decode_result(self._interface.result, outcome, self._classes)

    def run(self, flat: list[Any]) -> Any:
        outcome = self._launch(flat) if self.allowance is None else self._launch_on_trial(flat)
        return outcome if outcome is None else self.finish(outcome, flat)

    def _launch(self, flat: list[Any]) -> Any:
        return self._launch_profiled(flat) if profiling.ACTIVE else self._code(flat)

    def _launch_profiled(self, flat: list[Any]) -> Any:
        backend, outcome = self._request.backend(), None
        backend.synchronize()
        start = time.perf_counter()
        try:
            outcome = self._code(flat)
            backend.synchronize()
        finally:
            if outcome not in (NotImplemented, Ellipsis):
                usage = profiling.Usage(calls=1, run_time=time.perf_counter() - start)
                profiling.record(self._request.function, usage)
                reports = any(each.kind != "launch" for each in self._interface.messages)
                if reports or self._interface.result is not None:
                    profiling.record_readback()
        return outcome

    def _launch_on_trial(self, flat: list[Any]) -> Any:
        """Launch the quick code, or replace it if the launch is large or its time is used up."""
        if (self.allowance or 0) > 0 and self._request.is_small(flat):
            start = time.thread_time()
            outcome = self._launch(flat)
            if outcome is not NotImplemented:
                if allowance := self.allowance:
                    self.allowance = allowance - (time.thread_time() - start)
                return outcome
        with COMPILER_LOCK:
            if self.allowance is not None:
                self._load(["optimized"])
        return self._launch(flat)

    def _fallback(self, reason: object, flat: list[Any]) -> Specialization:
        """The variant for a launch that was declined.

        Either an array overlaps another or is not aligned, or the code's precondition has failed.
        """
        if found := choose(self._fallbacks.get(reason, ()), flat):
            return found
        change: Any = {"may_assume" if reason is Ellipsis else "disjoint": False}
        with COMPILER_LOCK:
            variants = self._fallbacks.setdefault(reason, [])
            if not (found := choose(variants, flat)):
                request = replace(self._request, example=example_of(flat), **change)
                variants.append(found := Specialization(request, self._tiers))
        return found


def choose(variants: Sequence[Specialization], flat: list[Any]) -> Specialization | None:
    """The one that suits a call's sizes."""
    for variant in variants:
        if variant.suits is None or variant.suits(flat):
            return variant
    return None


def example_of(flat: list[Any]) -> tuple[Any, ...]:
    return tuple([item if type(item) in (int, Digest) else None for item in flat])


def _launch_with_temporaries(
    launch: Callable[[list[Any]], Any],
    backend: Backend,
    sizes: list[tuple[formulas.Evaluator, int]],
    flat: list[Any],
) -> Any:
    held = [backend.allocate(size(flat) * itemsize) for size, itemsize in sizes]
    return launch([*flat, *[x for memory in held for x in (memory.address, memory.nbytes)]])


def _current_interface(request: Request, cached: Interface) -> Interface:
    """The cache's key does not cover the files and lines that errors quote."""
    from tack.compiler.frontend import compiling

    with COMPILER_LOCK, compiling():
        current = _translate(request, request.backend().compiler).interface
    return current if len(current.messages) == len(cached.messages) else cached


def listing(
    request: Request, mode: str, target: str | None, derive: Derive
) -> str | tuple[list[str], list[Variable]]:
    """What `tack.inspect` gives, or else the cached properties and variables that it lacks."""
    from tack.compiler.frontend import compiling
    from tack.compiler.ir.printer import format_function

    if mode not in _MODES:
        raise ValueError(f"mode is {mode!r}, but must be one of {_MODES}")
    with COMPILER_LOCK, compiling():
        compiler = devices.compiler_for(target) if target else request.backend().compiler
        function, interface, dependencies = _translate(request, compiler, derive)
        if interface.derived or dependencies.unread:
            return interface.derived, dependencies.unread
        if mode == "ir":
            return format_function(function)
        return compiler.listing(function, Tuning(request.lanes, True), mode)


def _translate(request: Request, compiler: Compiler, derive: Derive | None = None) -> Translation:
    # The front end is imported only when the cache cannot help.
    from tack.compiler import frontend, ir, passes

    options = request.options(compiler)
    call = frontend.Call(request.example, request.outside, derive, _describe_outside)
    translation = frontend.translate_kernel(request.function, request.specs, options, call)
    if translation.interface.derived or translation.dependencies.unread:
        return translation
    if options.is_users or any(isinstance(s, ir.Index) for s in ir.walk([translation.function])):
        from tack.compiler.safety import make_safe

        make_safe(translation.function, translation.interface, options)
    if any(spec.grain for spec in request.arrays.values()):
        from tack.compiler.passes.unaligned import split_unaligned

        split_unaligned(translation.function)
    passes.simplify(translation.function, check=settings.verify_ir)
    return translation


def _describe_outside(variable: Variable, flat: list[Any]) -> Spec:
    return arguments.describe(outside.as_passed(variable.read()), flat)


def _load_or_compile(
    request: Request, compiler: Compiler, tunings: list[Tuning], derive: Derive | None
) -> tuple[Binary, Interface, Dependencies]:
    """The cached code of the first tuning that has any, or else new code of the last."""
    # What the cache imports is slow to load, and `import tack` has no need of it.
    from tack.runtime import cache

    roots = [request.function, *static_values(request.specs.values())]
    subject = fingerprint(request.function), _signature_text(tuple(request.specs.values()))
    options = request.options(compiler)
    keys = [cache.key(compiler.identity, repr((t, options)), *subject) for t in tunings]
    for key in () if request.mode.debug else keys:
        for header, code in cache.entries(key):
            dependencies = Dependencies(roots, request.outside)
            interface = Interface.from_json(header["interface"])
            # A write to a read-only array is left for the front end, which can show its line.
            may_run = all(request.arrays[slot].writable for slot in interface.written)
            may_run = may_run and formulas.test_of(interface.assumptions)(request.example)
            if may_run and dependencies.replay([Step(*step) for step in header["steps"]]):
                return Binary(code, *header["binary"]), interface, dependencies

    from tack.compiler.frontend import compiling

    with progress.compiling(), compiling():
        function, interface, dependencies = _translate(request, compiler, derive)
        is_whole = not (interface.derived or dependencies.unread)
        binary = Binary(b"", None) if not is_whole else compiler.compile(function, tunings[-1])
    profiling.record(request.function, profiling.Usage(compiles=is_whole))
    if not request.mode.debug:
        header = {"steps": dependencies.steps, "interface": interface, "binary": binary[1:]}
        cache.store(keys[-1], header, binary.code)
    return binary, interface, dependencies


def _signature_text(spec: object) -> str:
    match spec:
        case ("static", value):
            return fingerprint(value)
        case tuple():
            return f"({', '.join(map(_signature_text, spec))})"
        case type():
            return fingerprint(spec)
    return repr(spec)
