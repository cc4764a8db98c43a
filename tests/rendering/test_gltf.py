"""Scenes as glTF, which VTK's reader opens."""

import io
import json
import struct

import matplotlib
import numpy as np
import PIL.Image
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOGeometry import vtkGLTFReader

import tack.dataset as td
from tack.rendering import Scene
from tests.rendering.scenes import mesh, sphere, wall


def parts_of(scene, folder):
    scene.save(folder / "model.glb")
    return parts_in(folder / "model.glb")


def parts_in(path):
    reader = vtkGLTFReader()
    reader.SetFileName(str(path))
    reader.Update()
    found, leaves = [], reader.GetOutput().NewIterator()
    while not leaves.IsDoneWithTraversal():
        found.append(leaves.GetCurrentDataObject())
        leaves.GoToNextItem()
    return found


def z_up(array):
    return vtk_to_numpy(array)[:, [0, 2, 1]] * (1, -1, 1)


def as_displayed(linear):
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize("pieces", [1, 3])
def test_a_surface_has_its_shape_normals_and_colours(tmp_path, pieces):
    ball = mesh(*sphere(12))
    parts = parts_of(Scene().add(td.split(ball, pieces), color="z"), tmp_path)
    assert sum(part.GetNumberOfPolys() for part in parts) == ball.num_cells
    for part in parts:
        points, arrays = z_up(part.GetPoints().GetData()), part.GetPointData()
        assert len(points) < 1.3 * ball.num_points
        np.testing.assert_allclose(np.linalg.norm(points, axis=1), 1, atol=1e-6)
        assert np.median(abs((z_up(arrays.GetNormals()) * points).sum(axis=1))) > 0.999
        colors = as_displayed(vtk_to_numpy(arrays.GetArray("COLOR_0")))
        expected = matplotlib.colormaps["viridis"](points[:, 2] / 2 + 0.5)[:, :3]
        np.testing.assert_allclose(colors, expected, atol=0.015)


def test_lines_points_and_plain_colours(tmp_path):
    cloud = td.point_cloud([[0, 0, 0], [np.nan, 0, 0], [1, 2, 3]])
    scene = Scene().add(wall(0, 0, 1), color=(1, 0.5, 0), opacity=0.25, edges=True).add(cloud)
    scene.add(wall(1)).actors[-1].visible = False
    surface, edges, points = parts_of(scene, tmp_path)
    assert (surface.GetNumberOfPolys(), edges.GetNumberOfLines()) == (2, 5)
    np.testing.assert_allclose(
        z_up(points.GetPoints().GetData()), [[0, 0, 0], [1, 2, 3]], atol=1e-6
    )
    *color, alpha = vtk_to_numpy(surface.GetFieldData().GetArray("BaseColorMultiplier")).ravel()
    np.testing.assert_allclose(
        [*as_displayed(np.array(color)), alpha], (1, 0.5, 0, 0.25), atol=1e-3
    )


def test_a_coarse_surface_gets_its_scale_as_a_texture(tmp_path):
    (part,) = parts_of(Scene().add(wall(0, 0, 4), color="x", bands=4, cmap="gray"), tmp_path)
    places = vtk_to_numpy(part.GetPointData().GetArray("TEXCOORD_0"))[:, 0]
    np.testing.assert_allclose(places, z_up(part.GetPoints().GetData())[:, 0] / 4, atol=1e-6)
    content = (tmp_path / "model.glb").read_bytes()
    texture = PIL.Image.open(io.BytesIO(content[content.index(b"\x89PNG") :]))
    assert np.asarray(texture)[0, :, 0].tolist() == [0, 85, 170, 255]


def test_data_far_from_the_origin_keeps_its_digits(tmp_path):
    corners = np.array([[0, 0, 0], [0.01, 0, 0], [0, 0.01, 0]]) + 5e6
    Scene().add(mesh(corners, range(3), np.float64)).save(path := tmp_path / "far.glb")
    (length,) = struct.unpack_from("<I", content := path.read_bytes(), 12)
    node = json.loads(content[20 : 20 + length])["nodes"][0]
    offsets = np.frombuffer(content, "<f4", 9, 28 + length).reshape(3, 3)
    np.testing.assert_allclose(offsets + np.array(node["translation"]), corners, rtol=0, atol=1e-8)


def test_a_volume_is_left_out_with_a_warning_and_a_wrong_suffix_refused(tmp_path):
    scene = Scene().add_volume(td.wavelet(2), "RTData")
    with pytest.warns(UserWarning, match="glTF has no volumes"):
        assert not parts_of(scene, tmp_path)
    with pytest.raises(ValueError, match=r"must end in \.glb, \.pdf"):
        scene.save(tmp_path / "model.gltf")
