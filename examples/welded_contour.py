"""A filter of your own: a welded contour that carries fields, in one process or under MPI."""

import argparse

import tack
import tack.dataset as td
from tack.dataset import toolkit as tk


@tk.on_pieces(td.DataSet)
def contour(data, field, level, *, fields=None):
    """The triangles on which a point field has a level, in the solids that have a fixed shape."""
    selection, values = tk.FieldSelection(data, fields), tk.point_scalars(data, field)
    # 1. Classify the points, and select the cells that have some on each side.
    sides = tk.classify(values, side, level)
    classes = tk.classify_cells(data.topology.cell_points, sides)
    (cells,) = tk.select_cells(classes, tk.Having(tk.BELOW, also=tk.ABOVE))
    # 2. Count and write the triangles, each as the three edges that its corners lie on.
    ids, tables = data.topology.id_dtype, tk.ShapeTables(data)
    edges, parents = tk.scatter(triangles, len(cells), [tack.vec2(ids), ids], cells, sides, tables)
    # 3. Make one point on each distinct edge.
    points, corners = tk.merge_edges(edges, fraction, values, level, levels=[level])
    # 4. Assemble the output, which maps the fields onto it.
    surface = tk.CellArray.of_shape(tk.TRIANGLE, corners, parents)
    return tk.assemble(selection, [surface], tk.Relation.CUT, points)


@tack.func
def side(value, level):
    return tk.BELOW if value < level else tk.ABOVE if value >= level else tk.MISSING


@tack.func
def triangles(i, cells, sides, tables, edges, parents):
    c, above = cells[i], 0
    if tables.has_table(c):
        for j in range(tables.num_points(c)):
            above |= int(sides[tables.point_id(c, j)] == tk.ABOVE) << j
        case = tables.case(c, above)
        for t in range(tables.num_triangles(case)):
            for k in tables.triangle(case, t):
                tk.append(edges, tables.crossing(c, case, k))
            tk.append(parents, c)


@tack.func
def fraction(edge, values, level):
    return (level - values[edge[0]]) / (values[edge[1]] - values[edge[0]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mpi", action="store_true", help="share the pieces among MPI's ranks")
    parser.add_argument("--arch", default="cpu", help="a device that `tack devices` lists")
    parser.add_argument("-o", "--output", default="welded_contour.png", help="the picture to write")
    options, comm = parser.parse_args(), None
    if options.mpi:
        from mpi4py import MPI

        comm = MPI.COMM_WORLD
    with tack.device(options.arch):
        grid = td.tangle(48)
        grid.fields["height"] = grid.positions()[:, 2]
        surface = contour(td.split(grid, 6, comm=comm), "tangle", 0.5)
        ours, theirs = td.merge_pieces(surface), td.contour(grid, "tangle", 0.5)
        assert abs(td.integrate(surface) / td.integrate(theirs) - 1) < 1e-5
        if ours.num_cells:  # The first rank gets the merged surface.
            assert ours.num_points == theirs.num_points and len(td.boundary(ours)) == 0
            print(f"A closed surface of {ours.num_points:,} points, as Tack's own contour has.")
        tack.rendering.render(surface, color="height", size=(640, 480)).save(options.output)


if __name__ == "__main__":
    main()
