"""The filters as methods. A method is the very function, whose first parameter is the dataset."""

# mypy: disable-error-code="has-type"

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable
from types import MethodType
from typing import TYPE_CHECKING, Any

import tack

if TYPE_CHECKING:
    import tack.dataset as td
    from tack import rendering


class Methods:
    """The verbs of a dataset, whether whole or in pieces."""

    def save(self: Any, path: str | os.PathLike[str]) -> None:
        """Write the dataset in the format that the path's suffix names, as `tack.io.write` does."""
        tack.io.write(path, self)

    # Filters are built on datasets, so `add_methods` sets them later. Editors read them here.
    if TYPE_CHECKING:
        plot = rendering.plot
        render = rendering.render
        show = rendering.show
        advect = td.advect
        as_polyhedra = td.as_polyhedra
        as_tensor = td.as_tensor
        boundary = td.boundary
        cast_rays = td.cast_rays
        cell_geometry = td.cell_geometry
        cell_quality = td.cell_quality
        clip = td.clip
        component = td.component
        composite = td.composite
        compute = td.compute
        connected_components = td.connected_components
        contour = td.contour
        cross = td.cross
        decimate = td.decimate
        deposit = td.deposit
        dot = td.dot
        extract_cells = td.extract_cells
        extract_edges = td.extract_edges
        extract_extent = td.extract_extent
        extract_geometry = td.extract_geometry
        extract_points = td.extract_points
        extract_surface = td.extract_surface
        face_geometry = td.face_geometry
        feature_edges = td.feature_edges
        flow_quantities = td.flow_quantities
        flux = td.flux
        force = td.force
        generate_global_ids = td.generate_global_ids
        ghost_cells = td.ghost_cells
        glyphs = td.glyphs
        gradients = td.gradients
        histogram = td.histogram
        integrate = td.integrate
        interpolate = td.interpolate
        jump = td.jump
        label_surfaces = td.label_surfaces
        magnitude = td.magnitude
        merge_pieces = td.merge_pieces
        merge_points = td.merge_points
        net_flux = td.net_flux
        orient = td.orient
        probe = td.probe
        probe_line = td.probe_line
        project = td.project
        refine = td.refine
        reflect = td.reflect
        remove_ghosts = td.remove_ghosts
        rotated_copies = td.rotated_copies
        seeds_in_flow = td.seeds_in_flow
        seeds_on_patch = td.seeds_on_patch
        shrink = td.shrink
        signed_distance = td.signed_distance
        slice = td.slice
        slice_plane = td.slice_plane
        smooth = td.smooth
        sph_interpolate = td.sph_interpolate
        split = td.split
        statistics = td.statistics
        streamlines = td.streamlines
        surface_normals = td.surface_normals
        tetrahedralize = td.tetrahedralize
        threshold = td.threshold
        to_pandas = td.to_pandas
        transform = td.transform
        triangulate = td.triangulate
        tubes = td.tubes
        update_ghosts = td.update_ghosts
        upwind_flux = td.upwind_flux
        voxel_downsample = td.voxel_downsample
        warp = td.warp
    else:

        @property
        def plot(self) -> Any:
            """Draw the dataset into Matplotlib's axes, as `tack.rendering.plot` does."""
            return MethodType(tack.rendering.plot, self)

        @property
        def render(self) -> Any:
            """Draw the dataset, as `tack.rendering.render` does."""
            return MethodType(tack.rendering.render, self)

        @property
        def show(self) -> Any:
            """Open a live view, as `tack.rendering.show` does."""
            return MethodType(tack.rendering.show, self)


class SeriesMethods:
    """The verbs of a series."""

    def save(self: Any, path: str | os.PathLike[str]) -> None:
        """Write every step, as `tack.io.write` does."""
        tack.io.write(path, self)

    if TYPE_CHECKING:
        show = rendering.show
        flow_map = td.flow_map
        ftle = td.ftle
        history = td.history
        particles = td.particles
        pathlines = td.pathlines
        probe_history = td.probe_history
        streaklines = td.streaklines
        time_derivative = td.time_derivative
        time_statistics = td.time_statistics
    else:

        @property
        def show(self) -> Any:
            """Open a live view, as `tack.rendering.show` does."""
            return MethodType(tack.rendering.show, self)


def add_methods(exported: Iterable[Any]) -> None:
    """Make a method of each function that takes a dataset or a series first."""
    for function in filter(inspect.isfunction, exported):
        match inspect.unwrap(function).__code__.co_varnames[0]:
            case "data" | "surface" | "pieces":
                setattr(Methods, function.__name__, function)
            case "series":
                setattr(SeriesMethods, function.__name__, function)
