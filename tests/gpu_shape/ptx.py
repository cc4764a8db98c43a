"""Parsing PTX, and its arithmetic. A register is an array of 64 bits for each thread."""

import operator
import re
from typing import NamedTuple

import numpy as np

_KINDS = {"b": "u", "u": "u", "s": "i", "f": "f"}
TYPES = {f"{k}{8 * n}": np.dtype(f"{_KINDS[k]}{n}") for k in "bus" for n in (1, 2, 4, 8)}
TYPES |= {"f32": np.dtype("f4"), "f64": np.dtype("f8"), "pred": np.dtype(bool)}

_VARIABLE = re.compile(
    r"\.(param|shared|local|global|const)(?: \.ptr| \.global| \.align (\d+))* \.(\w+)"
    r"(?: \.ptr| \.global| \.align \d+)*\s+([\w$]+)(?:\[(\d+)\])?(?: = \{?([^};]*))?"
)
_STATEMENT = re.compile(
    r"\.loc\s[^\n]*?(?P<line>\d+) \d+\n|(?P<label>[\w$]+):|\.[^;\n]*"
    r"|(?:@(?P<guard>\S+)\s+)?(?P<opcode>[a-z][\w.:]*)(?P<operands>[^;]*);"
)


class Instruction(NamedTuple):
    """Each operand is a list, as vectors have several registers. `line` is in the CUDA C."""

    guard: str | None
    name: str
    modifiers: list[str]
    types: list[np.dtype]
    operands: list[list[str]]
    line: int

    @property
    def width(self):
        """The bytes that one thread loads or stores."""
        count = next((int(m[1]) for m in self.modifiers if m in ("v2", "v4")), 1)
        return count * self.types[0].itemsize


class Entry:
    """One kernel of a module. A variable is its space, its name, its alignment and its bytes."""

    def __init__(self, module, name):
        module = re.sub(r"//.*", "", module)
        head, body = re.search(rf"\.entry {name}\((.*?)\n\{{(.*?)\n\}}", module, re.S).groups()
        tables = "\n".join(re.findall(r"^\.(?:global|const|shared) [^;]*;", module, re.M))
        self.variables, self.instructions, self.labels, line = [], [], {}, 0
        for space, align, type, symbol, count, values in _VARIABLE.findall(head + tables + body):
            data = np.zeros(int(count or 1), TYPES[type])
            given = [literal(each.strip()) for each in values.split(",") if values]
            data[: len(given)] = typed(np.array(given, np.uint64), data.dtype)
            self.variables.append((space, symbol, int(align or data.itemsize), data.view("u1")))
        for match in _STATEMENT.finditer(body):
            line = int(match["line"] or 0) or line
            if match["label"]:
                self.labels[match["label"]] = len(self.instructions)
            elif match["opcode"]:
                opcode, *modifiers = match["opcode"].split(".")
                types = [TYPES[each] for each in modifiers if each in TYPES]
                operands = re.findall(r"\{[^}]*\}|[^,\s][^,]*", match["operands"])
                operands = [re.findall(r"[^][{}|+,\s]+", each) for each in operands]
                self.instructions.append(
                    Instruction(match["guard"], opcode, modifiers, types, operands, line)
                )


def literal(text):
    is_float = text[:2].lower() in ("0f", "0d")
    return (int(text[2:], 16) if is_float else int(text.rstrip("U"), 0)) % 2**64


def typed(bits, dtype):
    return (
        bits.astype(f"u{dtype.itemsize}").view(dtype) if dtype.kind == "f" else bits.astype(dtype)
    )


def untyped(values):
    """Signed values are extended, as by a load into a wider register."""
    return (values.view(f"u{values.itemsize}") if values.dtype.kind == "f" else values).astype("u8")


def _divide(a, b):
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _permute(a, b, selector):
    pool, out = a.astype("u8") | b.astype("u8") << 32, np.zeros(len(a), "u8")
    for k in range(4):
        byte = pool >> 8 * (selector >> 4 * k & 7) & 255
        out |= np.where(selector >> 4 * k & 8, (byte >> 7) * 255, byte) << 8 * k
    return out


def _look_up(a, b, c, table):
    terms = [
        (a if k & 4 else ~a) & (b if k & 2 else ~b) & (c if k & 1 else ~c) * (table >> k & 1)
        for k in range(8)
    ]
    return np.bitwise_or.reduce(terms)


def _bit_length(a):
    return np.array([int(each).bit_length() for each in a])


ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "neg": np.negative,
    "abs": np.abs,
    "not": np.invert,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "popc": np.bitwise_count,
    "min": np.fmin,
    "max": np.fmax,
    "div": _divide,
    "rem": np.fmod,
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "ex2": np.exp2,
    "lg2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "prmt": _permute,
    "lop3": _look_up,
    "mov": np.asarray,
    "cvta": np.asarray,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "copysign": lambda a, b: np.copysign(b, a),
    "fma": lambda a, b, c: (a.astype(np.longdouble) * b + c).astype(a.dtype),
    "selp": lambda a, b, p: np.where(p, a, b),
    "clz": lambda a: 8 * a.itemsize - _bit_length(a),
    "brev": lambda a: np.array([int(f"{x:0{8 * a.itemsize}b}"[::-1], 2) for x in a], a.dtype),
}
_ROUNDINGS = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_COMPARISONS |= {"lo": operator.lt, "ls": operator.le, "hi": operator.gt, "hs": operator.ge}


def compute(instruction, bits):
    """The result of an instruction that involves no memory and no other thread."""
    name, modifiers, dtype = instruction.name, instruction.modifiers, instruction.types[-1]
    values, size = [typed(each, dtype) for each in bits], 8 * dtype.itemsize
    if name in ARITHMETIC:
        return ARITHMETIC[name](*values)
    a, b = values[0], values[min(1, len(values) - 1)]
    match name:
        case "mul" | "mad":
            if "wide" in modifiers:
                a = a.astype(f"{dtype.kind}{2 * dtype.itemsize}")
            product = (a.astype(object) * b >> size).astype(dtype) if "hi" in modifiers else a * b
            return product + typed(bits[2], product.dtype) if name == "mad" else product
        case "shl" | "shr":
            count = np.minimum(bits[1] & 0xFFFFFFFF, size).astype(dtype)
            return a << count if name == "shl" else a >> count
        case "shf":
            count = np.minimum(values[2], 32) if "clamp" in modifiers else values[2] & 31
            return (untyped(a) | untyped(b) << 32) >> (32 - count if "l" in modifiers else count)
        case "bfe":
            start, length = (typed(each & 255, dtype) for each in bits[1:])
            return a >> start << size - length >> size - length
        case "bfi":
            field = (1 << (bits[3] & 255)) - 1 << (bits[2] & 255)
            return bits[1] & ~field | bits[0] << (bits[2] & 255) & field
        case "bfind" if dtype.kind == "u":
            length = _bit_length(a)
            return np.where(length, size - length, -1) if "shiftamt" in modifiers else length - 1
        case "setp" if len(bits) == 2:
            test, is_nan = modifiers[0], (a != a) | (b != b)
            if test in ("nan", "num"):
                return is_nan == (test == "nan")
            return np.where(is_nan, test.endswith("u"), _COMPARISONS[test[:2]](a, b))
        case "cvt":
            target, a = instruction.types[0], _ROUNDINGS.get(modifiers[0], np.asarray)(a)
            if dtype.kind == "f" and target.kind != "f":
                limits = np.iinfo(target)
                a = np.nan_to_num(a.astype(np.longdouble)).clip(limits.min, limits.max)
            elif "sat" in modifiers:
                a = np.nan_to_num(a).clip(0, 1)
            return a.astype(target)
    raise NotImplementedError(f"the replay lacks {name}.{'.'.join(modifiers)}")
