"""Running one workgroup's PTX in NumPy, and counting the sectors of its warps' memory requests.

A value is *tainted* if it was computed from data in global memory. A request is *streaming* if no
address in it is tainted: the kernel's author, and not the data, chose its pattern. Taint follows
values through registers and memory, but not through branches.
"""

import collections
import functools
from typing import NamedTuple

import numpy as np

from tests.gpu_shape import ptx
from tests.gpu_shape.ptx import typed, untyped

WARP, SECTOR = 32, 32
_MOST_STEPS = 2_000_000
_EXITED = 2**30
_I32 = ptx.TYPES["s32"]


class Request(NamedTuple):
    """One warp's access to global memory.

    `sectors` is scaled to 4 bytes for each thread, so a coalesced access of any width has 4.
    """

    instruction: ptx.Instruction
    warp: int
    sectors: float
    is_streaming: bool


class Region:
    """A variable, or a copy of one of the device's allocations."""

    def __init__(self, space, start, data):
        self.space, self.start, self.data = space, start, data
        self.tainted, self.stored = np.zeros(len(data), bool), []


class Memory:
    """All the state spaces at distinct addresses. `fetch` copies the allocation at an address.

    Attributes:
        is_exact: False after an atomic or an approximate function, whose results may vary.
    """

    def __init__(self, entry, threads, parameters, fetch):
        self.fetch, self.regions, self.symbols, start, offset = fetch, [], {}, 0, 0
        self.is_exact = True
        for space, symbol, alignment, data in entry.variables:
            if space == "param":
                offset += -offset % alignment
                data = np.frombuffer(parameters, np.uint8, len(data), offset)
                offset += len(data)
            start, stride = start + 256, len(data) + -len(data) % 16 if space == "local" else 0
            self.symbols[symbol] = start + stride * np.arange(threads, dtype=np.uint64)
            data = np.zeros(stride * threads, np.uint8) if stride else data.copy()
            self.regions.append(Region("table" if space == "global" else space, start, data))
            start += len(data) + -len(data) % 256

    def locate(self, addresses, threads, width):
        """Each region that the threads access, those threads, and the indices of their bytes."""
        while len(threads):
            first = int(addresses[threads[0]])
            region = next((r for r in self.regions if 0 <= first - r.start < len(r.data)), None)
            if not region:
                self.regions.append(region := Region("global", *self.fetch(first)))
            offsets = addresses[threads] - region.start
            inside = offsets < len(region.data)
            yield region, threads[inside], offsets[inside].astype(int)[:, None] + np.arange(width)
            threads = threads[~inside]


class Workgroup:
    """The threads with the lowest program counter run first, which makes branches converge."""

    def __init__(self, entry, memory, group, groups, threads):
        self.entry, self.memory, self.requests = entry, memory, []
        self.thread, self.clean = np.arange(threads), np.zeros(threads, bool)
        self.lane = lane = self.thread % WARP
        special = {"%tid.x": self.thread, "%ntid.x": threads, "%ctaid.x": group, "%laneid": lane}
        special |= {"%nctaid.x": groups, "%lanemask_lt": (1 << lane) - 1, "WARP_SZ": WARP}
        self.values = {k: np.full(threads, v).astype("u8") for k, v in special.items()}
        self.values |= memory.symbols
        self.taints = {}

    def run(self):
        code, joins = self.entry.instructions, set(self.entry.labels.values())
        counters, waiting = np.zeros(len(self.thread), int), self.clean.copy()
        for _ in range(_MOST_STEPS):
            if (at := np.where(waiting, _EXITED, counters).min()) == _EXITED:
                if not waiting.any():
                    return self.requests
                waiting[:], at = False, counters.min()
            here = counters == at
            active = self._released(code[at], here, counters == _EXITED)
            waiting[here] = ~active[here]
            is_running = active.any()
            while is_running:
                instruction, at = code[at], at + 1
                guard = instruction.guard
                chosen = active & (self.read(guard) != 0) if guard else active
                if instruction.name in ("bra", "ret", "exit"):
                    labels, counters[active] = instruction.operands, at
                    counters[chosen] = self.entry.labels[labels[0][0]] if labels else _EXITED
                    break
                self._execute(instruction, chosen)
                if at in joins or "sync" in code[at].modifiers:
                    counters[active] = at
                    break
        raise RuntimeError("the workgroup does not end. Does it wait for another one?")

    def _released(self, instruction, here, exited):
        """The threads that need not wait here for others."""
        if "sync" not in instruction.modifiers:
            return here
        if instruction.name in ("bar", "barrier") and "warp" not in instruction.modifiers:
            return here & (here | exited).all()
        return here & (self._ballot(~here & ~exited) & self.read(instruction.operands[-1][0]) == 0)

    def _ballot(self, flags):
        words = np.bincount(self.thread // WARP, flags.astype(int) << self.lane)
        return words.astype("u8")[self.thread // WARP]

    def read(self, name):
        if name[0] == "!":
            return untyped(self.read(name[1:]) == 0)
        if name not in self.values:
            value = ptx.literal(name) if name[0] in "-0123456789" else 0
            self.values[name] = np.full(len(self.thread), value, np.uint64)
        return self.values[name]

    def taint(self, *names):
        taints = [self.taints[name] for name in names if name in self.taints]
        return functools.reduce(np.logical_or, taints) if taints else self.clean

    def write(self, name, values, taint, active):
        np.putmask(self.read(name), active, untyped(values))
        if taint is not self.clean or name in self.taints:
            self.taints[name] = np.where(active, taint, self.taints.get(name, self.clean))

    def _execute(self, instruction, active):
        name, modifiers = instruction.name, instruction.modifiers
        if name in ("bar", "barrier", "membar", "fence", "nanosleep") and "red" not in modifiers:
            return
        if (name in ("atom", "red") or "approx" in modifiers) and active.any():
            self.memory.is_exact = False
        if name in ("ld", "ldu", "st", "atom", "red"):
            self._access(instruction, active)
            return
        targets, *operands = instruction.operands
        sources = [each for operand in operands for each in operand]
        bits, taint = [self.read(each) for each in sources], self.taint(*sources)
        if name == "shfl":
            source, is_valid = self._shuffle(modifiers[1], *(typed(x, _I32) for x in bits[1:3]))
            results = [bits[0][source], is_valid]
            taint = self.taint(sources[0])[source] | self.taint(*sources[1:])
        elif name == "vote":
            yes, no = (self._ballot(active & (bits[0] == k)) & bits[1] for k in (1, 0))
            results = [{"ballot": yes, "any": yes != 0, "all": no == 0}[modifiers[1]]]
            taint = self._ballot(active & taint) != 0
        elif name == "activemask":
            results = [self._ballot(active)]
        elif name == "mov" and (parts := max(len(targets), len(sources))) > 1:
            size = 8 * instruction.width // parts
            whole = sum((x & 2**size - 1) << k * size for k, x in enumerate(bits))
            results = [whole] if len(bits) > 1 else [bits[0] >> k * size for k in range(parts)]
        else:
            results = [ptx.compute(instruction, bits)]
        for target, result in zip(targets, results, strict=name != "shfl"):
            self.write(target, result, taint, active)

    def _shuffle(self, mode, b, c):
        """The thread that each thread reads, and whether the lane that it asked for is in range."""
        lane, b, segment = self.lane, b & 31, c >> 8 & 31
        limit = lane & segment | c & 31 & ~segment
        asked = {"up": lane - b, "down": lane + b, "bfly": lane ^ b}
        asked = asked.get(mode, lane & segment | b & ~segment)
        is_valid = asked >= limit if mode == "up" else asked <= limit
        return self.thread + np.where(is_valid, asked - lane, 0), is_valid

    def _access(self, instruction, active):
        name, operands, dtype = instruction.name, instruction.operands, instruction.types[0]
        targets, place, *sources = [[], *operands] if name in ("st", "red") else operands
        addresses, is_gather = sum(map(self.read, place)), self.taint(*place)
        if "shared" in instruction.modifiers:
            addresses = addresses & 0xFFFFFFFF
        names = [each for source in sources for each in source]
        given = [typed(self.read(each), dtype) for each in names]
        loaded = np.zeros((len(active), max(len(targets), 1)), dtype)
        taint = np.repeat(is_gather[:, None], loaded.shape[1], axis=1)
        threads = self.thread[active]
        for region, some, at in self.memory.locate(addresses, threads, instruction.width):
            if region.space in ("global", "table"):
                self._count(instruction, some, addresses[some], is_gather[some])
            if name == "st":
                region.data[at] = np.stack(given, axis=1)[some].view(np.uint8)
                taints = np.stack([self.taint(each) | is_gather for each in names], axis=1)
                region.tainted[at] = taints[some].repeat(dtype.itemsize, axis=1)
                region.stored.append(at.ravel())
                continue
            taint[some] |= region.tainted[at[:, :: dtype.itemsize]]
            if name in ("ld", "ldu"):
                loaded[some] = region.data[at].view(dtype)
                taint[some] |= region.space == "global"
                continue
            for thread, place in zip(some, at, strict=True):
                loaded[thread] = old = region.data[place].view(dtype)
                new = _updated(instruction, old, *(each[thread] for each in given))
                region.data[place] = new.view(np.uint8)
            # A group's ticket is as good as its index. Any other atomic's result is data.
            if len(threads) > 1 or "add" not in instruction.modifiers or self.taint(*names)[some]:
                taint[some] = region.tainted[at] = True
        for k, target in enumerate(targets):
            self.write(target, loaded[:, k], taint[:, k], active)

    def _count(self, instruction, threads, addresses, is_gather):
        pairs = set(zip((threads // WARP).tolist(), (addresses // SECTOR).tolist(), strict=True))
        warps = collections.Counter(warp for warp, _ in pairs)
        gathering = set((threads[is_gather] // WARP).tolist())
        scale = 4 / max(instruction.width, 4)
        for warp, sectors in warps.items():
            request = Request(instruction, warp, scale * sectors, warp not in gathering)
            self.requests.append(request)


def _updated(instruction, old, *given):
    if "cas" in instruction.modifiers:
        return np.where(old == given[0], given[1], old)
    if "exch" in instruction.modifiers:
        return np.array(given)
    (operation,) = set(instruction.modifiers) & set(ptx.ARITHMETIC)
    return ptx.ARITHMETIC[operation](old, *given)
