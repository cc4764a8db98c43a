"""Splits each access to an unaligned scalar, as in a packed record, into aligned pieces."""

from __future__ import annotations

import functools

from tack.compiler import ir
from tack.lang.errors import CompileError
from tack.lang.types import TYPES_BY_NAME, ScalarType, i64


def split_unaligned(function: ir.Function) -> None:
    statements = list(ir.walk([function]))
    buffers = {s.buffer for s in statements if isinstance(s, ir.Access) and s.buffer.grain}
    for construct in statements if buffers else ():
        for body in construct.bodies if isinstance(construct, ir.Construct) else ():
            whole, body[:] = body[:], []
            for statement in whole:
                if isinstance(statement, ir.Access) and statement.buffer.grain:
                    _split(ir.Builder(body, statement.position), statement)
                else:
                    body.append(statement)
    for buffer in buffers:
        buffer.type, buffer.grain = _unsigned(buffer.grain), 0


def _unsigned(nbytes: int) -> ScalarType:
    return TYPES_BY_NAME[f"u{8 * nbytes}"]


def _split(build: ir.Builder, access: ir.Access) -> None:
    buffer, (offset, *stored) = access.buffer, access.operands
    if isinstance(access, ir.Atomic):
        raise CompileError(
            f"several iterations may update this element of `{buffer.name}`, but it is not "
            "aligned, as an atomic update needs: make the array with np.dtype(..., align=True), "
            "or use a plain array",
            [access.position] if access.position else [],
        )
    bits, piece = _unsigned(buffer.type.itemsize), _unsigned(buffer.grain)
    shifts = [ir.Const(bits, shift) for shift in range(0, bits.bits, piece.bits)]
    for k, value in enumerate(stored or access.results):
        at = build.op("add", offset, ir.Const(i64, k * len(shifts)))
        if stored:
            word = build.bitcast(value, bits)
            build.store(buffer, at, *(build.cast(build.op("shr", word, n), piece) for n in shifts))
            continue
        pieces = [ir.Value(piece) for _ in shifts]
        build.emit(ir.Load(buffer, operands=[at], results=list(pieces)))
        parts = [
            build.op("shl", build.cast(x, bits), n) for x, n in zip(pieces, shifts, strict=True)
        ]
        word = functools.reduce(functools.partial(build.op, "or"), parts)
        build.emit(ir.Op("bitcast", operands=[word], results=[value]))
