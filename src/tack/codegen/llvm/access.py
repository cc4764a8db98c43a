"""Loads and stores. The offset's stride picks the instruction, and inactive lanes touch nothing.

| Offset | Access |
|---|---|
| uniform | one scalar |
| affine, with a small stride | one wide vector, shuffled if components are interleaved |
| affine until it is clamped or wrapped | a wide load where a test finds it so, else a gather |
| evenly spaced, as in a column of a matrix | a scalar for each lane, with no vector of offsets |
| anything else | a gather or scatter, or for small vectors a load for each lane |

Each lane has its own scratch, interleaved so that a uniform offset is one vector.
"""

from __future__ import annotations

import hashlib

from tack.codegen.llvm.gang import Gang
from tack.codegen.llvm.writer import Reg, constant, constants, element_of, long
from tack.compiler import ir
from tack.compiler.passes.uniformity import Uniformity

_WIDEST_SKIP = 4
"""Up to this stride, loading everything and discarding some beats loading lane by lane."""

_WIDEST_ELEMENT = 8
"""Up to this width, loading each lane's element and transposing beats gathering its parts."""


def width_of(access: ir.Access) -> int:
    """How many consecutive scalars each lane touches."""
    return len(access.operands) - 1 if isinstance(access, ir.Store) else len(access.results)


def is_dense(access: ir.Access, stride: int | None) -> bool:
    """Whether all lanes of an access with this stride are served without a gather or scatter."""
    if not stride or access.buffer.space is ir.Space.SCRATCH:
        return stride == 0
    limit = max(width_of(access), _WIDEST_SKIP)
    return abs(stride) <= limit if isinstance(access, ir.Load) else abs(stride) == width_of(access)


def is_usually_dense(access: ir.Access, uniformity: Uniformity) -> bool:
    """Whether a load is of neighbouring elements, except where its index meets an edge."""
    is_one_array = isinstance(access, ir.Load) and access.buffer.space is not ir.Space.SCRATCH
    return is_one_array and uniformity.usual_strides.get(access.operands[0]) == width_of(access)


def base_of(gang: Gang, buffer: ir.Buffer) -> Reg:
    if buffer not in gang.addresses:
        w, element = gang.writer, element_of(buffer.type)
        if buffer.space is not ir.Space.TABLE:
            gang.addresses[buffer] = w.stack(element, buffer.size * _spacing(gang, buffer), 64)
        else:
            entries = ", ".join(str(constant(element, value)) for value in buffer.contents)
            table = f"private unnamed_addr constant [{buffer.size} x {element}] [{entries}]"
            name = f"table.{hashlib.sha256(table.encode()).hexdigest()[:16]}"
            w.module.definitions[name] = f"@{name} = {table}"
            gang.addresses[buffer] = Reg("ptr", 1, f"@{name}")
    return gang.addresses[buffer]


def lane_address(gang: Gang, access: ir.Access, lane: Reg | int, offset: Reg | None = None) -> Reg:
    """Where one lane's first scalar is."""
    w, buffer = gang.writer, access.buffer
    offset = offset or gang.lane(access.operands[0], lane)
    if _spacing(gang, buffer) > 1:
        offset = w.binary("add", w.binary("mul", offset, gang.lanes), lane)
    return w.offset(base_of(gang, buffer), element_of(buffer.type), offset)


def emit_clear(gang: Gang, clear: ir.Clear) -> None:
    """No other lane's scratch is alive where its declaration runs, so all are cleared."""
    buffer = clear.buffer
    size = long(buffer.nbytes * _spacing(gang, buffer))
    arguments = (base_of(gang, buffer), constant("i8", 0), size, constant("i1", 0))
    gang.writer.call("void", 1, "llvm.memset.p0.i64", *arguments)


def emit_prefetch(gang: Gang, prefetch: ir.Prefetch) -> None:
    """For reading, into every level of the data cache. Only the first lane asks."""
    options = (constant("i32", number) for number in (0, 3, 1))
    gang.writer.call("void", 1, "llvm.prefetch.p0", lane_address(gang, prefetch, 0), *options)


def emit_load(gang: Gang, load: ir.Load) -> None:
    w, mask, stride = gang.writer, gang.masks.current, gang.stride(load.operands[0])
    element = element_of(load.buffer.type)
    if stride == 0:
        lanes = _spacing(gang, load.buffer)
        values = [w.load(at, element, lanes) for at in _components(gang, load, 0)]
    elif is_usually_dense(load, gang.uniformity):
        values = w.either(
            _is_consecutive(gang, load),
            lambda: _wide_load(gang, load, width_of(load)),
            lambda: _gather(gang, load),
        )
    elif mask is not None and stride is None and gang.uniformity.is_evenly_spaced(load.operands[0]):
        values = w.either(
            gang.masks.all(mask), lambda: _gather(gang, load, True), lambda: _gather(gang, load)
        )
    elif not stride or not is_dense(load, stride):
        values = _gather(gang, load)
    elif mask is None:
        values = _wide_load(gang, load, stride)
    elif stride == width_of(load) == 1 and _has_masked_moves(gang, load):
        zero = constant(element, 0, gang.lanes)
        name = f"llvm.masked.load.{zero.suffix}.p0"
        arguments = (lane_address(gang, load, 0), gang.masks.truths(mask), zero)
        values = [w.call(element, gang.lanes, name, *arguments)]
    else:
        values = w.either(
            gang.masks.all(mask),
            lambda: _wide_load(gang, load, stride),
            lambda: _gather(gang, load),
        )
    gang.registers.update(zip(load.results, values, strict=True))


def emit_store(gang: Gang, store: ir.Store) -> None:
    w, mask, (offset, *values) = gang.writer, gang.masks.current, store.operands
    stride = gang.stride(offset)
    if stride == 0 and _spacing(gang, store.buffer) > 1:
        for address, value in zip(_components(gang, store, 0), values, strict=True):
            old = w.load(address, element_of(value.type), gang.lanes)
            w.store(address, gang.masks.blend(gang.vector(value), old))
    elif stride == 0 and all(gang.stride(value) == 0 for value in values):
        _store_lane(gang, store, 0)
    elif not stride or not is_dense(store, stride):
        _scatter(gang, store)
    elif mask is None:
        _wide_store(gang, store, stride)
    elif stride == 1 and gang.target.predicated and _has_masked_moves(gang, store):
        _masked_store(gang, store)
    else:
        # Masked stores are slow on these processors, and most gangs are whole.
        partial = _masked_store if stride == 1 and _has_masked_moves(gang, store) else _scatter
        w.either(
            gang.masks.all(mask),
            lambda: _wide_store(gang, store, stride),
            lambda: partial(gang, store),
        )


def _spacing(gang: Gang, buffer: ir.Buffer) -> int:
    """The distance between one lane's consecutive scalars."""
    return gang.lanes if buffer.space is ir.Space.SCRATCH else 1


def _components(gang: Gang, access: ir.Access, start: Reg | int) -> list[Reg]:
    """The address of each scalar of one lane, or of a vector of first addresses."""
    first = (
        start
        if isinstance(start, Reg) and start.element == "ptr"
        else lane_address(gang, access, start)
    )
    element, spacing = element_of(access.buffer.type), _spacing(gang, access.buffer)
    return [
        first,
        *(gang.writer.offset(first, element, k * spacing) for k in range(1, width_of(access))),
    ]


def _has_masked_moves(gang: Gang, access: ir.Access) -> bool:
    return gang.target.has("avx2" if access.buffer.type.bits >= 32 else "avx512bw")


def _span(gang: Gang, access: ir.Access, stride: int) -> tuple[Reg, list[list[int]]]:
    """The lowest address of a dense access, and where each component's lanes are from there."""
    lowest = 0 if stride > 0 else gang.lanes - 1
    places = [
        [(lane - lowest) * stride + k for lane in range(gang.lanes)]
        for k in range(width_of(access))
    ]
    return lane_address(gang, access, lowest), places


def _wide_load(gang: Gang, load: ir.Load, stride: int) -> list[Reg]:
    w = gang.writer
    address, places = _span(gang, load, stride)
    whole = w.load(address, element_of(load.buffer.type), max(places[-1]) + 1)
    return [whole] if stride == len(places) == 1 else [w.shuffle(whole, whole, p) for p in places]


def _wide_store(gang: Gang, store: ir.Store, stride: int) -> None:
    w = gang.writer
    address, places = _span(gang, store, stride)
    parts = [gang.vector(value) for value in store.operands[1:]]
    while len(parts) > 1:
        pairs = zip(parts[::2], [*parts[1::2], parts[-1]], strict=False)
        parts = [w.shuffle(a, b, range(2 * a.lanes)) for a, b in pairs]
    order = [place for component in places for place in component]
    picks = sorted(range(len(order)), key=order.__getitem__)
    whole = parts[0] if stride == 1 else w.shuffle(parts[0], parts[0], picks)
    if store not in gang.streams or whole.lanes * store.buffer.type.itemsize % 16:
        w.store(address, whole)
        return
    # One test serves for both the launch's choice and the alignment.
    must_be_clear = w.select(gang.streams[store], long(15), long(-1))
    unwanted = w.binary("and", w.convert("ptrtoint", address, "i64"), must_be_clear)
    w.either(
        w.binary("icmp eq", unwanted, 0),
        lambda: w.stream(address, whole),
        lambda: w.store(address, whole),
    )


def _masked_store(gang: Gang, store: ir.Store) -> None:
    value = gang.vector(store.operands[1])
    arguments = (value, lane_address(gang, store, 0), gang.masks.truths(gang.masks.active))
    gang.writer.call("void", 1, f"llvm.masked.store.{value.suffix}.p0", *arguments)


def offsets_of(gang: Gang, access: ir.Access) -> Reg:
    return (gang.narrow if access.buffer.small else gang.vector)(access.operands[0])


def _is_consecutive(gang: Gang, load: ir.Load) -> Reg:
    """Whether all lanes are active, and each one's element follows the last one's."""
    w, masks, offsets = gang.writer, gang.masks, offsets_of(gang, load)
    steps = constants(offsets.element, range(0, gang.lanes * width_of(load), width_of(load)))
    expected = w.binary("add", w.splat(w.extract(offsets, 0), gang.lanes), steps)
    return masks.all(masks.parted(w.binary("icmp eq", offsets, expected))[0])


def _pointers(gang: Gang, access: ir.Access) -> list[Reg]:
    w, offsets = gang.writer, offsets_of(gang, access)
    if _spacing(gang, access.buffer) > 1:
        lanes = constants(offsets.element, range(gang.lanes))
        offsets = w.binary("add", w.binary("mul", offsets, gang.lanes), lanes)
    first = w.offset(base_of(gang, access.buffer), element_of(access.buffer.type), offsets)
    return _components(gang, access, first)


def _gather(gang: Gang, load: ir.Load, all_are_active: bool = False) -> list[Reg]:
    w, element = gang.writer, element_of(load.buffer.type)
    all_are_active |= gang.masks.current is None
    zero = constant(element, 0, gang.lanes)
    is_whole = 1 < width_of(load) <= _WIDEST_ELEMENT and _spacing(gang, load.buffer) == 1
    if gang.target.has_fast_gathers and load.buffer.type.bits >= 32 and not is_whole:
        name = f"llvm.masked.gather.{zero.suffix}.v{gang.lanes}p0"
        mask = gang.masks.active
        return [w.call(element, gang.lanes, name, at, mask, zero) for at in _pointers(gang, load)]
    offsets = None
    if not (all_are_active and gang.uniformity.is_evenly_spaced(load.operands[0])):
        # An inactive lane reads the first element, which exists because some lane is active.
        offsets = offsets_of(gang, load)
        offsets = gang.masks.blend(offsets, constant(offsets.element, 0, gang.lanes))
    firsts = [
        lane_address(
            gang, load, lane, offsets and w.convert("zext", w.extract(offsets, lane), "i64")
        )
        for lane in range(gang.lanes)
    ]
    if is_whole:
        return transposed(gang, [w.load(first, element, width_of(load)) for first in firsts])
    values = [zero] * width_of(load)
    for lane, first in enumerate(firsts):
        pairs = zip(values, _components(gang, load, first), strict=True)
        values = [w.insert(value, w.load(address, element), lane) for value, address in pairs]
    return values


def transposed(gang: Gang, elements: list[Reg]) -> list[Reg]:
    """From a vector for each lane to one for each component."""
    w, width = gang.writer, elements[0].lanes
    padded = 1 << (width - 1).bit_length()
    parts = [w.shuffle(each, each, [k % width for k in range(padded)]) for each in elements]
    while len(parts) > 1:
        parts = [
            w.shuffle(a, b, range(2 * a.lanes))
            for a, b in zip(parts[::2], parts[1::2], strict=True)
        ]
    return [w.shuffle(parts[0], parts[0], range(k, parts[0].lanes, padded)) for k in range(width)]


def _scatter(gang: Gang, store: ir.Store) -> None:
    def all_lanes() -> None:
        for number in range(gang.lanes):
            _store_lane(gang, store, number)

    def active_lanes() -> None:
        with gang.each_lane(store.operands) as lane:
            _store_lane(gang, store, lane)

    if gang.target.predicated and store.buffer.type.bits >= 32:
        for at, operand in zip(_pointers(gang, store), store.operands[1:], strict=True):
            value = gang.vector(operand)
            name = f"llvm.masked.scatter.{value.suffix}.v{gang.lanes}p0"
            gang.writer.call("void", 1, name, value, at, gang.masks.active)
    elif gang.masks.current is None:
        all_lanes()
    elif gang.uniformity.is_evenly_spaced(store.operands[0]):
        gang.writer.either(gang.masks.all(gang.masks.current), all_lanes, active_lanes)
    else:
        active_lanes()


def _store_lane(gang: Gang, store: ir.Store, lane: Reg | int) -> None:
    for address, value in zip(_components(gang, store, lane), store.operands[1:], strict=True):
        gang.writer.store(address, gang.lane(value, lane))
