"""Small AMReX plotfiles, in the layout that AMReX writes."""

import numpy as np

_REALS = {
    "<f8": "((8, (64 11 52 0 1 12 0 1023)),(8, (8 7 6 5 4 3 2 1)))",
    ">f4": "((8, (32 8 23 0 1 9 0 127)),(4, (1 2 3 4)))",
}


def write_plotfile(
    folder, nest, functions, *, time=0.5, on="cells", ghosts=0, type="<f8", version=1
):
    """The boxes of a `Nest`, with a variable for each function of position."""
    d, is_nodal, levels = nest.dimension, on == "points", range(len(nest.counts))

    def box(lower, upper, nodal=is_nodal):
        parts = lower, np.add(upper, nodal), [int(nodal)] * d
        return f"({' '.join('(' + ','.join(map(str, part)) + ')' for part in parts)})"

    header = ["HyperCLaw-V1.1", len(functions), *functions, d, time, levels[-1], "0 " * d, "1 " * d]
    header += [" ".join(str(np.ravel(ratio)[0]) for ratio in nest.ratios)]
    header += [" ".join(box([0] * d, n - 1, False) for n in nest.counts), "7 " * len(levels)]
    header += [*(" ".join(map(str, 1 / n)) for n in nest.counts), 0, 0]
    for level in levels:
        own = [n for n, each in enumerate(nest.boxes) if each[0] == level]
        header += [f"{level} {len(own)} {time}", 7]
        boxes, places, stored = [], [], b""
        for number in own:
            _, lower, upper = nest.boxes[number]
            header += [
                f"{a / n} {(b + 1) / n}"
                for a, b, n in zip(lower, upper, nest.counts[level], strict=True)
            ]
            boxes.append(box(lower, upper))
            places.append(f"FabOnDisk: Cell_D_00000 {len(stored)}")
            if version == 1:
                grown = box(np.subtract(lower, ghosts), np.add(upper, ghosts))
                stored += f"FAB {_REALS[type]}{grown} {len(functions)}\n".encode()
            for function in functions.values():
                values = np.pad(function(nest.positions(number, on)), ghosts, constant_values=1e6)
                stored += values.astype(type).tobytes()
        header += [f"Level_{level}/Cell"]
        lines = [
            version,
            1,
            len(functions),
            ghosts,
            f"({len(own)} 0",
            *boxes,
            ")",
            len(own),
            *places,
        ]
        (files := folder / f"Level_{level}").mkdir(parents=True)
        (files / "Cell_H").write_text(
            "\n".join(map(str, [*lines, "", _REALS[type] * (version > 1)]))
        )
        (files / "Cell_D_00000").write_bytes(stored)
    (folder / "Header").write_text("\n".join(map(str, header)) + "\n")
    return folder
