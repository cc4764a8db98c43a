"""The Metal Shading Language as C++ for the host, with clang's address spaces for its own."""

import ctypes
import functools
import re
from pathlib import Path
from typing import NamedTuple

from tests.standins import host
from tests.standins.host.compilers import BuildError

_SHIM = Path(__file__).with_name("metal_stdlib")
_KERNEL = re.compile(
    r"^(?:\[\[max_total_threads_per_threadgroup\((\d+)\)\]\] )?kernel void\s+(\w+)\((.*)\) \{$",
    re.M,
)
_PARAMETER = re.compile(r"(?:constant (\w+)&|u32|uint) \w+ \[\[(\w+)(?:\((\d+)\))?\]\]")
_POINTER = re.compile(r"((?:\w+ )*)\w+[*&][ )]")
_SCRATCH = re.compile(r"^ +[iuf](\d+) \w+\[(\d+)\]", re.M)
_SPACES = {"device", "constant", "threadgroup", "thread"}
_INPUTS = {
    "buffer": "*(constant {}*)(unsigned long)bound",
    "thread_position_in_threadgroup": "__member()",
    "threadgroup_position_in_grid": "standin_here.group.x",
}


class _Index(ctypes.Structure):
    _fields_ = tuple((axis, ctypes.c_uint) for axis in "xyz")


class Shader(NamedTuple):
    """`slot` and `nbytes` are those of the one structure that it binds."""

    entry: ctypes.c_char
    most_threads: int
    slot: int
    nbytes: int

    def run(self, bound, groups, threads):
        """The fault that it ends with, if any."""
        contents = ctypes.create_string_buffer(bound)
        values = ctypes.pointer(ctypes.pointer(ctypes.pointer(contents)))
        sizes = _Index(*groups), _Index(*threads)
        if _harness().standin_run(ctypes.byref(self.entry), values, *sizes):
            return _harness().standin_fault().decode()
        return None


@functools.cache
def _harness():
    library = ctypes.CDLL(host.harness())
    library.standin_fault.restype = ctypes.c_char_p
    return library


def build(source):
    """The shaders by name."""
    for pointer in _POINTER.finditer(re.sub("//.*", "", source)):
        if _SPACES.isdisjoint(pointer[1].split()):
            raise BuildError(f"the pointer or reference {pointer[0]!r} has no address space")
    text = source.replace("#include <metal_stdlib>", "")
    text = re.sub(r"^( +)(threadgroup \w+ \w+\[)", r"\1STANDIN_SHARED \2", text, flags=re.M)
    facts = {}
    for threads, name, signature in _KERNEL.findall(source):
        parameters = [_PARAMETER.fullmatch(part).groups() for part in signature.split(", ")]
        ((structure, slot),) = [(type, int(slot)) for type, _, slot in parameters if slot]
        arguments = ", ".join(_INPUTS[role].format(structure) for _, role, _ in parameters)
        text += f"void __{name}(void* bound) {{ {name}({arguments}); }}\n"
        text += f"STANDIN_EXPORT unsigned long __size_of_{name} = sizeof({structure});\n"
        facts[name] = int(threads or 0), slot
    library = ctypes.CDLL(host.build_kernels(_SHIM, text, {f"__{name}": 1024 for name in facts}))
    return {
        name: Shader(
            ctypes.c_char.in_dll(library, f"standin_entry___{name}"),
            *known,
            ctypes.c_ulong.in_dll(library, f"__size_of_{name}").value,
        )
        for name, known in facts.items()
    }


def scratch_bytes(source):
    """The size of the arrays that are declared in threads' own memory."""
    return sum(int(bits) // 8 * int(count) for bits, count in _SCRATCH.findall(source))
