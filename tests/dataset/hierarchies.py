"""AMR hierarchies for tests, and what they hold, worked out on a lattice of the finest cells."""

import itertools

import numpy as np

import tack.dataset as td


def linear(p):
    return 1 + p @ [1.0, 2.0, 3.0]


class Nest:
    """Boxes as `(level, lower, upper)`, which fill the unit cube or square."""

    def __init__(self, boxes, ratios):
        self.boxes, self.ratios, self.dimension = boxes, ratios, len(boxes[0][1])
        steps = [np.broadcast_to(r, self.dimension) for r in (1, *ratios)]
        roots = np.max([upper for level, _, upper in boxes if level == 0], axis=0) + 1
        self.counts = roots * np.cumprod(steps, axis=0)
        # The finest box at each cell of the finest level, with x first.
        self.holders = np.full(self.counts[-1], -1)
        for number in np.argsort([box[0] for box in boxes], kind="stable"):
            level, lower, upper = boxes[number]
            scale = self.counts[-1] // self.counts[level]
            self.holders[tuple(map(slice, lower * scale, (np.add(upper, 1)) * scale))] = number

    def positions(self, number, on="cells"):
        """With z, y and x as the first axes."""
        level, lower, upper = self.boxes[number]
        ends = zip(lower, upper, self.counts[level], strict=True)
        axes = [
            (np.arange(a, b + 1 + (on == "points")) + (on == "cells") / 2) / n for a, b, n in ends
        ]
        grids = np.meshgrid(*axes[::-1], indexing="ij")[::-1]
        return np.stack([*grids, *[0 * grids[0]] * (3 - self.dimension)], axis=-1)

    def holder_at(self, positions):
        cells = (positions[..., : self.dimension] * self.counts[-1]).astype(int)
        return self.holders[tuple(np.moveaxis(cells, -1, 0))]

    def is_leaf(self, number):
        return self.holder_at(self.positions(number)) == number

    def leaves(self):
        """The leaves' centres and sizes."""
        centres = [self.positions(n)[self.is_leaf(n)] for n in range(len(self.boxes))]
        sizes = [1 / self.counts[box[0]].prod() for box in self.boxes]
        return np.concatenate(centres), np.repeat(sizes, [*map(len, centres)])

    def dataset(self, on="cells", *, own=None, comm=None, dtype=np.float64, **functions):
        """Each field is a function of position, but for a wild value in each covered cell."""

        def box(number):
            fields = {n: f(self.positions(number, on)).astype(dtype) for n, f in functions.items()}
            for values in fields.values() if on == "cells" else ():
                values[~self.is_leaf(number)] = 1e6
            return *self.boxes[number], fields

        boxes = map(box, range(len(self.boxes)) if own is None else own)
        return td.amr(boxes, spacing=1 / self.counts[0], ratios=self.ratios, comm=comm)


def random_nest(seed, ratios, dimension=3, roots=5):
    """Patches that touch each other, the domain's faces and cells two levels coarser.

    Each is cut at random, also within a coarser cell.
    """
    random, boxes = np.random.default_rng(seed), []
    patches = [(np.zeros(dimension, int), np.full(dimension, roots))]
    for level, ratio in enumerate([*ratios, None]):
        for first, stop in patches:
            cuts = [sorted({a, random.integers(a, b), b}) for a, b in zip(first, stop, strict=True)]
            for ends in itertools.product(*map(itertools.pairwise, cuts)):
                lower, upper = np.transpose(ends)
                boxes.append((level, lower, upper - 1))
        finer = []
        for first, stop in patches if ratio else ():
            for _ in range(3):
                lower = np.clip(random.integers(first - 1, stop), first, None)
                upper = np.minimum(lower + random.integers(1, 4, dimension), stop)
                if not any(((lower < b) & (a < upper)).all() for a, b in finer):
                    finer.append((lower, upper))
        patches = [(lower * ratio, upper * ratio) for lower, upper in finer]
    return Nest([boxes[k] for k in random.permutation(len(boxes))], ratios)


def open_ends(surface):
    """The positions on the edges that one triangle has, or on the ends that one line has."""
    whole = surface.merge_pieces()
    cells = whole.topology.connectivity.numpy().reshape(whole.num_cells, -1)
    sides = cells.reshape(-1, 1)
    if cells.shape[1] == 3:
        sides = np.sort(np.stack([cells, np.roll(cells, 1, axis=1)], axis=-1).reshape(-1, 2))
    found, counts = np.unique(sides, axis=0, return_counts=True)
    return whole.positions()[found[counts % 2 == 1].ravel()]


def are_on_the_outside(positions, dimension=3):
    return (abs(abs(positions[:, :dimension] - 0.5).max(axis=1) - 0.5) < 1e-6).all()
