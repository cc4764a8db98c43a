"""One small result, as several solvers would save it.

The mesh is a 1 × 1 × 1 hexahedron beside a 2 × 1 × 1 one. At each of `TIMES`, the points have
`heat(time)` and `flow(time)`, and the cells have `load(time)`.
"""

import struct

import h5py
import netCDF4
import numpy as np

POINTS = np.array([(x, y, z) for z in (0, 1) for y in (0, 1) for x in (0, 1, 3)], float)
CELLS = np.array([[0, 1, 4, 3, 6, 7, 10, 9], [1, 2, 5, 4, 7, 8, 11, 10]])
TIMES = [0.25, 0.5, 2.0]


def heat(time, points=POINTS):
    return points @ [1, 2, 4] + time


def flow(time, points=POINTS):
    return points[:, ::-1] * time


def load(time):
    return np.array([10, 20]) + time


def with_midpoints(points):
    """The points and cells of Exodus's HEX20, with the middles of edges numbered first."""
    around = np.array([(0, 1), (1, 2), (2, 3), (3, 0)])
    ends = np.sort(CELLS[:, [*around, (0, 4), (1, 5), (2, 6), (3, 7), *(around + 4)]])
    edges, numbers = np.unique(ends.reshape(-1, 2), axis=0, return_inverse=True)
    nodes = np.hstack([CELLS + len(edges), numbers.reshape(2, 12)])
    return np.vstack([points[edges].mean(axis=1), points]), nodes


def exodus(
    path,
    format="NETCDF3_64BIT_OFFSET",
    blocks=(("steel", [0, 1]),),
    points=POINTS,
    is_quadratic=False,
):
    """With the side sets `ends` and 8 (the floor), and the node set `top`. Ids are not indices."""
    points, elements = with_midpoints(points) if is_quadratic else (points, CELLS)
    top = np.flatnonzero(points[:, 2] >= 1)
    with netCDF4.Dataset(path, "w", format=format) as file:
        file.setncatts(
            {
                "api_version": np.float32(8),
                "version": np.float32(8),
                "floating_point_word_size": np.int32(8),
                "file_size": np.int32(1),
                "title": "Two bricks",
            }
        )
        sizes = {"len_name": 33, "time_step": None, "num_dim": 3, "num_nodes": len(points)}
        sizes |= {"num_elem": 2, "num_el_blk": len(blocks), "num_side_sets": 2, "num_node_sets": 1}
        sizes |= {"num_nod_var": 4, "num_elem_var": 1, "num_glo_var": 1}
        sizes |= {"num_side_ss1": 2, "num_side_ss2": 2, "num_nod_ns1": len(top)}
        for name, size in sizes.items():
            file.createDimension(name, size)

        def put(name, type, dimensions, values):
            variable = file.createVariable(name, type, dimensions.split())
            variable[:] = values
            return variable

        def name_all(name, dimension, names):
            put(name, "S1", f"{dimension} len_name", np.array(names, "S33")[:, None].view("S1"))

        def declare(prefix, dimension, ids, names):
            put(f"{prefix}_prop1", "i4", dimension, ids).setncattr("name", "ID")
            put(f"{prefix}_status", "i4", dimension, 1)
            name_all(f"{prefix}_names", dimension, names)

        put("time_whole", "f8", "time_step", TIMES)
        for axis, values in zip("xyz", points.T, strict=True):
            put(f"coord{axis}", "f8", "num_nodes", values)
        put("node_num_map", "i4", "num_nodes", np.arange(len(points))[::-1] + 100)
        put("elem_num_map", "i4", "num_elem", [70, 50])

        declare("eb", "num_el_blk", np.arange(len(blocks)) + 3, [name for name, _ in blocks])
        name_all("name_elem_var", "num_elem_var", ["load"])
        for block, (_, cells) in enumerate(blocks, 1):
            file.createDimension(f"num_el_in_blk{block}", len(cells))
            file.createDimension(f"num_nod_per_el{block}", elements.shape[1])
            rows = f"num_el_in_blk{block}"
            nodes = put(
                f"connect{block}", "i4", f"{rows} num_nod_per_el{block}", elements[cells] + 1
            )
            nodes.elem_type = f"HEX{elements.shape[1]}"
            values = [load(time)[cells] for time in TIMES]
            put(f"vals_elem_var1eb{block}", "f8", f"time_step {rows}", values)

        declare("ss", "num_side_sets", [7, 8], ["ends", ""])
        for index, sides in ((1, [4, 2]), (2, [5, 5])):
            put(f"elem_ss{index}", "i4", f"num_side_ss{index}", [1, 2])
            put(f"side_ss{index}", "i4", f"num_side_ss{index}", sides)
        declare("ns", "num_node_sets", [1], ["top"])
        put("node_ns1", "i4", "num_nod_ns1", top + 1)

        name_all("name_glo_var", "num_glo_var", ["energy"])
        put("vals_glo_var", "f8", "time_step num_glo_var", np.square(TIMES)[:, None])
        name_all("name_nod_var", "num_nod_var", ["heat", "DISPLX", "DISPLY", "DISPLZ"])
        nodal = np.array([[heat(time, points), *flow(time, points).T] for time in TIMES])
        for index in range(4):
            put(f"vals_nod_var{index + 1}", "f8", "time_step num_nodes", nodal[:, index])
    return path


def cgns(path, zones=("bricks",)):
    """In HDF5. Each further zone is a copy, moved 5 along y."""

    def node(parent, name, label, value=None):
        group = parent.create_group(name, track_order=True)
        if isinstance(value, str):
            value = np.frombuffer(value.encode(), "i1")
        elif isinstance(value, list):
            value = np.array(value, "i4")
        codes = {"i1": "C1", "i4": "I4", "f4": "R4", "f8": "R8"}
        describe(group, name, label, "MT" if value is None else codes[value.dtype.str[1:]])
        if value is not None:
            group[" data"] = value
        return group

    def describe(group, name, label, type):
        for key, text, size in (("name", name, 33), ("label", label, 33), ("type", type, 3)):
            group.attrs[key] = np.array(text, f"S{size}")
        group.attrs["flags"] = np.array([1], "i4")

    def arrays(parent, values):
        for name, each in values.items():
            node(parent, name, "DataArray_t", np.ascontiguousarray(each))

    with h5py.File(path, "w", track_order=True) as file:
        describe(file, "HDF5 MotherNode", "Root Node of HDF5 File", "MT")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", "i1")
        file[" hdf5version"] = np.frombuffer(b"HDF5 Version 1.12.0".ljust(33, b"\0"), "i1")
        node(file, "CGNSLibraryVersion", "CGNSLibraryVersion_t", np.array([4.0], "f4"))
        base = node(file, "Base", "CGNSBase_t", [3, 3])
        arrays(node(base, "Steps", "BaseIterativeData_t", [3]), {"TimeValues": TIMES})
        for index, name in enumerate(zones):
            zone = node(base, name, "Zone_t", [[12], [2], [0]])
            node(zone, "ZoneType", "ZoneType_t", "Unstructured")
            axes = zip("XYZ", (POINTS + np.array([0, 5 * index, 0])).T, strict=True)
            grid = node(zone, "GridCoordinates", "GridCoordinates_t")
            arrays(grid, {f"Coordinate{axis}": values for axis, values in axes})
            elements = node(zone, "Hexahedra", "Elements_t", [17, 0])
            node(elements, "ElementRange", "IndexRange_t", [1, 2])
            arrays(elements, {"ElementConnectivity": CELLS.ravel().astype("i4") + 1})
            for step, time in enumerate(TIMES):
                solution = node(zone, f"Solution{step}", "FlowSolution_t")
                node(solution, "GridLocation", "GridLocation_t", "Vertex")
                arrays(solution, {"heat": heat(time)})
                arrays(solution, dict(zip(["flowX", "flowY", "flowZ"], flow(time).T, strict=True)))
            names = b"".join(b"Solution%-24d" % step for step in range(3))
            pointers = {"FlowSolutionPointers": np.frombuffer(names, "i1").reshape(3, 32)}
            arrays(node(zone, "Steps", "ZoneIterativeData_t"), pointers)
    return path


def ensight(path, order=None, parts=("bricks",)):
    """EnSight Gold: text, or binary in the byte order `<` or `>`. Further parts are copies."""

    def save(name, *records):
        content = b""
        for record in records:
            values = np.ravel(record)
            if isinstance(record, str):
                content += record.encode().ljust(80, b"\0") if order else f"{record}\n".encode()
            elif order:
                content += values.astype(f"{order}{values.dtype.kind}4").tobytes()
            else:
                spelling = b"%12.5e" if values.dtype.kind == "f" else b"%10d"
                rows = record if record is nodes else values[:, None]
                content += b"".join(spelling * len(row) % tuple(row) + b"\n" for row in rows)
        path.with_name(name).write_bytes(content)

    def in_parts(*records):
        return [each for part in range(len(parts)) for each in ("part", part + 1, *records)]

    nodes = CELLS + 1
    geometry = ["C Binary"] * bool(order) + ["Two", "bricks", "node id off", "element id off"]
    for index, name in enumerate(parts):
        moved = POINTS + np.array([0, 5 * index, 0])
        geometry += ["part", index + 1, name, "coordinates", 12, moved.T, "hexa8", 2, nodes]
    save("bricks.geo", *geometry)
    for step, time in enumerate(TIMES):
        save(f"heat.{step:02}", "heat", *in_parts("coordinates", heat(time)))
        save(f"flow.{step:02}", "flow", *in_parts("coordinates", flow(time).T))
        save(f"load.{step:02}", "load", *in_parts("hexa8", load(time)))
    path.write_text(f"""\
FORMAT
type: ensight gold
GEOMETRY
model: bricks.geo
VARIABLE
scalar per node: 1 heat heat.**
vector per node: 1 flow flow.**
scalar per element: 1 load load.**
TIME
time set: 1
number of steps: 3
filename start number: 0
filename increment: 1
time values: {" ".join(map(str, TIMES))}
""")
    return path


_FOAM_FACES = {
    "inner": [(0, [1, 4, 10, 7])],
    "inlet": [(0, [0, 6, 9, 3])],
    "outlet": [(1, [2, 5, 11, 8])],
    "walls": [
        (cell, CELLS[cell, corners].tolist())
        for cell in (0, 1)
        for corners in ([0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [3, 7, 6, 2])
    ],
}


def openfoam(path, binary=False, folder="", shift=0):
    """A case with `load` on its cells, in `folder` under the empty file `path`."""

    def save(name, type, body):
        file = path.parent / folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        header = (
            f"FoamFile\n{{\nversion 2.0;\nformat {'binary' if binary else 'ascii'};\n"
            f'arch "LSB;label=32;scalar=64";\nclass {type};\nobject {file.name};\n}}\n'
        )
        file.write_bytes(header.encode() + body + b"\n")

    def listed(values, code):
        if binary:
            flat = np.ravel(values).tolist()
            return b"%d\n(%b)" % (len(values), struct.pack(f"<{len(flat)}{code}", *flat))
        rows = (f"({' '.join(map(str, row))})" if np.ndim(row) else str(row) for row in values)
        return b"%d\n(\n%b\n)" % (len(values), "\n".join(rows).encode())

    owners, faces = zip(*(face for patch in _FOAM_FACES.values() for face in patch), strict=True)
    mesh = "constant/polyMesh"
    save(f"{mesh}/points", "vectorField", listed(POINTS + np.array([0, shift, 0]), "d"))
    if binary:
        offsets = listed(np.arange(0, 45, 4), "i")
        save(f"{mesh}/faces", "faceCompactList", offsets + listed(np.ravel(faces), "i"))
    else:
        save(
            f"{mesh}/faces",
            "faceList",
            b"11\n(\n%b)" % b"".join(b"4(%d %d %d %d)\n" % (*face,) for face in faces),
        )
    save(f"{mesh}/owner", "labelList", listed(owners, "i"))
    save(f"{mesh}/neighbour", "labelList", listed([1], "i"))
    patches = {"inlet": (1, 1), "outlet": (1, 2), "walls": (8, 3)}
    entries = "".join(
        f"{name} {{ type patch; nFaces {count}; startFace {start}; }}\n"
        for name, (count, start) in patches.items()
    )
    save(f"{mesh}/boundary", "polyBoundaryMesh", f"3\n(\n{entries})".encode())
    conditions = "".join(f"{name} {{ type zeroGradient; }}\n" for name in patches).encode()
    for time in TIMES:
        values = b"internalField nonuniform List<scalar> %b;\n" % listed(load(time), "d")
        body = b"dimensions [0 0 0 0 0 0 0];\n%bboundaryField\n{\n%b}" % (values, conditions)
        save(f"{time:g}/load", "volScalarField", body)
    path.touch()
    return path


def vtkhdf(path, pieces=1):
    """An unstructured grid in time. Each further piece is a copy, moved 5 along y."""
    with h5py.File(path, "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs["Version"] = [2, 0]
        root.attrs["Type"] = np.bytes_("UnstructuredGrid")
        for name, count in (("Points", 12), ("Cells", 2), ("ConnectivityIds", 16)):
            root[f"NumberOf{name}"] = [count] * pieces
        root["Points"] = np.vstack([POINTS + np.array([0, 5 * i, 0]) for i in range(pieces)])
        root["Connectivity"] = np.tile(CELLS.ravel(), pieces)
        root["Offsets"] = [0, 8, 16] * pieces
        root["Types"] = np.full(2 * pieces, 12, "u1")
        steps = root.create_group("Steps")
        steps.attrs["NSteps"] = 3
        steps["Values"], steps["NumberOfParts"] = TIMES, [pieces] * 3
        for name in ("Part", "Point", "Cell", "ConnectivityId"):
            steps[f"{name}Offsets"] = [0, 0, 0]
        for owner, values in (("Point", heat), ("Point", flow), ("Cell", load)):
            name = values.__name__
            root[f"{owner}Data/{name}"] = np.concatenate([*map(values, np.repeat(TIMES, pieces))])
            steps[f"{owner}DataOffsets/{name}"] = np.arange(3) * pieces * len(values(0))
    return path
