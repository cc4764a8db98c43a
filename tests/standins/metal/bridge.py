"""pyobjc's rules. A stand-in's method must be a selector that the real wheel's metadata has."""

import collections
import contextlib
import functools
import inspect
import runpy
import sys
import threading
import weakref
from types import SimpleNamespace
from unittest import mock

from tests import tools

selectors = {}
calls = collections.Counter()
mistakes = []
"""What Metal's validation would have ended the process for."""

_registry = mock.MagicMock(arch="arm64")
_registry.registerMetaDataForSelector = lambda _, name, data: selectors.update(
    {name.decode(): data}
)
with mock.patch.dict(sys.modules, objc=_registry):
    _metadata = runpy.run_path(str(tools.METAL_METADATA))

# The metadata leaves out a class's plain properties, whose types pyobjc asks the runtime for.
selectors["setLanguageVersion:"] = {"arguments": {2: {"type": b"Q"}}}

functions = _metadata["functions"]
constants = {
    name: int(value)
    for name, _, value in (entry.partition("@") for entry in _metadata["enums"].split("$"))
    if value.isdecimal()
}
MTL = SimpleNamespace(**{name.removeprefix("MTL"): value for name, value in constants.items()})


class MetalMisuse(Exception):
    pass


def demand(condition, reason):
    if not condition:
        mistakes.append(reason)
        raise MetalMisuse(reason)


_objects = weakref.WeakValueDictionary()
_pools = threading.local()


class Object:
    """Each public method is a selector, whose arguments and result are checked."""

    def __init_subclass__(cls):
        for name, method in list(vars(cls).items()):
            if inspect.isfunction(method) and not name.startswith("_"):
                setattr(cls, name, _checked(name.replace("_", ":"), method))


def _checked(selector, method):
    declared = selectors[selector]
    if selector.startswith("new"):
        assert declared["retval"].get("already_retained"), f"this pyobjc leaks in {selector}"
    parameters = [declared["arguments"][2 + k] for k in range(selector.count(":"))]

    @functools.wraps(method)
    def call(self, *arguments):
        calls[selector] += 1
        demand(len(arguments) == len(parameters), f"{selector} takes {len(parameters)} arguments")
        for value, parameter in zip(arguments, parameters, strict=True):
            demand(_fits(value, parameter, arguments), f"{selector} cannot take {value!r}")
        result = method(self, *arguments)
        has_output = any(parameter.get("type_modifier") == b"o" for parameter in parameters)
        returned = declared.get("retval", {"type": b"v"})
        assert _fits(result[0] if has_output else result, returned, ()), selector
        return result

    return call


def _fits(value, declared, arguments):
    if "c_array_length_in_arg" in declared:
        return memoryview(value).nbytes >= arguments[declared["c_array_length_in_arg"] - 2]
    match declared["type"], value:
        case (b"Q", int()) | (b"q", int()):
            return 0 <= value < 2**64
        case b"{MTLSize=QQQ}", (int(), int(), int()):
            return True
        case (
            (b"Z", bool())
            | (b"@", Object() | Exception() | str() | None)
            | (b"^@" | b"@?" | b"v", None)
        ):
            return True
    return declared.get("c_array_of_variable_length") and hasattr(value, "as_buffer")


@contextlib.contextmanager
def _autorelease_pool():
    _pools.depth = getattr(_pools, "depth", 0) + 1
    try:
        yield
    finally:
        _pools.depth -= 1


def autoreleased(made):
    demand(getattr(_pools, "depth", 0), f"a {type(made).__name__} leaks, with no autorelease pool")
    return made


def _id_of(made):
    _objects[id(made)] = made
    return id(made)


objc = SimpleNamespace(
    autorelease_pool=_autorelease_pool,
    pyobjc_id=_id_of,
    objc_object=lambda *, c_void_p: _objects[c_void_p.value],
)
