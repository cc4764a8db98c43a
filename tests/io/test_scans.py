"""Scans lie where their headers say. Expected places come from nibabel, or from each standard."""

import gzip
import sys
import zlib

import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from pydicom import uid
from pydicom.encaps import encapsulate

import tack.dataset as td
from tack import io
from tack.extras import MissingExtraError

VOXELS = np.arange(60, dtype=np.int16).reshape(5, 3, 4) * 7 - 100
"""With the axes z, y and x."""

INDICES = np.array([*np.ndindex(VOXELS.shape)])[:, ::-1]
AFFINE = np.array([[-2, 0.3, 0, 10], [0.2, 1.5, 0.7, -20], [0, -0.4, 3, 30], [0, 0, 0, 1]])
PLACES = INDICES @ AFFINE[:3, :3].T + AFFINE[:3, 3]


def check(data, places=PLACES, values=VOXELS, name="values"):
    np.testing.assert_allclose(data.positions(), places, atol=1e-4)
    np.testing.assert_array_equal(data.fields[name].numpy().ravel(), np.ravel(values))


def gzipped(path):
    packed = path.with_name(f"{path.name}.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    return packed


def nifti(path, voxels=VOXELS):
    nibabel.save(nibabel.Nifti1Image(voxels.T, AFFINE), path)
    return path


def nrrd(path, *lines, data=b""):
    path.write_bytes("\n".join(["NRRD0005", *lines, "", ""]).encode() + data)
    return path


def vectors(rows):
    return " ".join(f"({','.join(map(str, row))})" for row in rows)


def placed_nrrd(path):
    lines = "type: short", "dimension: 3", "sizes: 4 3 5", "endian: big", "encoding: gzip"
    place = f"space directions: {vectors(AFFINE.T[:3, :3])}", "space origin: (10,-20,30)"
    data = gzip.compress(VOXELS.astype(">i2").tobytes())
    return nrrd(path, *lines, "space: left-posterior-superior", *place, data=data)


def metaimage(path, *lines, data=b""):
    spacing = np.linalg.norm(AFFINE[:3, :3], axis=0)
    header = ["NDims = 3", "DimSize = 4 3 5", "ElementType = MET_SHORT", "Offset = 10 -20 30"]
    for name, numbers in ("ElementSpacing", spacing), ("TransformMatrix", AFFINE[:3, :3] / spacing):
        header.append(f"{name} = {' '.join(map(str, numbers.T.ravel()))}")
    path.write_bytes("\r\n".join([*header, *lines, ""]).encode() + data)
    return path


def packed_metaimage(path):
    lines = "CompressedData = True", "ElementDataFile = LOCAL"
    return metaimage(path, *lines, data=zlib.compress(VOXELS.tobytes()))


def imagej(path):
    calibration = {"axes": "ZYX", "spacing": 2.5, "unit": "micron", "xorigin": 2}
    tifffile.imwrite(path, VOXELS, imagej=True, resolution=(2, 4), metadata=calibration)
    return path


def item(**attributes):
    dataset = pydicom.Dataset()
    dataset.update(attributes)
    return dataset


def dicom(path, pixels=VOXELS[0], syntax=uid.ExplicitVRLittleEndian, **attributes):
    dataset = item(SOPClassUID=uid.CTImageStorage, SeriesInstanceUID="1.2.3", Modality="CT")
    dataset.set_pixel_data(pixels, "MONOCHROME2", 16)
    dataset.update({"PixelSpacing": [2, 3], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]})
    dataset.update(attributes)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path, enforce_file_format=True)
    return path


def slices(folder, origins, prefix="IM", **attributes):
    """Neither the files' names nor their numbers are in the order of the slices."""
    for k, origin in enumerate(origins):
        own = {"ImagePositionPatient": [*origin], "InstanceNumber": k * 2 % 5} | attributes
        dicom(folder / f"{prefix}{k * 3 % 5}", VOXELS[k], **own)


def in_slices(origins, across=(3, 0, 0), down=(0, 2, 0)):
    return np.take(origins, INDICES[:, 2], axis=0) + INDICES[:, :2] @ [across, down]


def test_the_averaged_brain_lies_where_nibabel_has_it(sample):
    path = sample("avg152T1_RL_nifti.nii.gz")
    brain, image = io.read(path), nibabel.load(path)
    assert brain.positions()[0].tolist() == [-90, -126, -72]
    indices = np.indices(image.shape).T.reshape(-1, 3)
    check(brain, nibabel.affines.apply_affine(image.affine, indices), image.get_fdata().T)
    assert (brain.name, brain.metadata) == (path.name[:-7], {"space": "RAS", "length_unit": "mm"})


def test_a_real_metaimage(sample):
    head = io.read(sample("HeadMRVolume.mhd"))
    places = 4 * np.indices((48, 62, 42)).T.reshape(-1, 3)
    check(head, places, np.fromfile(sample("HeadMRVolume.raw"), "u1"))


@pytest.mark.parametrize(
    ("write", "name"), [(nifti, "a.nii"), (placed_nrrd, "a.nrrd"), (packed_metaimage, "a.mha")]
)
def test_sheared_and_flipped_axes(tmp_path, write, name):
    path = write(tmp_path / name)
    check(io.read(gzipped(path)))
    check(data := io.read(path))
    assert td.integrate(data) == pytest.approx(-np.linalg.det(AFFINE) * 3 * 2 * 4)


def test_nifti_takes_the_sform_then_the_qform_and_scales(tmp_path):
    image = nibabel.Nifti1Pair(VOXELS.T, None, nibabel.Nifti1Header(endianness=">"))
    image.set_qform(np.diag([2, 3, -4, 1]), 1)
    image.header.set_slope_inter(0.5, 10)
    for code, places in (0, INDICES * [2, 3, -4]), (2, PLACES):
        image.set_sform(AFFINE, code)
        nibabel.save(image, tmp_path / "a.img")
        check(io.read(tmp_path / "a.hdr"), places, VOXELS / 2 + 10)


def test_a_fourth_axis_is_time_and_a_fifth_has_components(tmp_path):
    voxels = np.multiply.outer([[1, 2, 3], [4, 5, 6]], VOXELS).astype("f4")
    image = nibabel.Nifti1Image(voxels.T, AFFINE)
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 100
    nibabel.save(image, tmp_path / "a.nii.gz")
    series = io.open(tmp_path / "a.nii.gz")
    assert [*series.times] == [0, 0.1, 0.2]
    for k, step in enumerate(series):
        check(step, values=np.moveaxis(voxels[:, k], 0, -1))


def test_nrrd_turns_tensors_out_of_their_measurement_frame(tmp_path):
    path = nrrd(
        tmp_path / "a.nrrd",
        *("type: float", "dimension: 2", "sizes: 7 1", "encoding: text", "space: RAS"),
        *("kinds: 3D-masked-symmetric-matrix space", "space directions: none (1,0,0)"),
        "measurement frame: (0,1,0) (0,0,1) (1,0,0)",
        data=b"1 11 12 13 22 23 33",
    )
    assert io.read(path).fields["values"].numpy().tolist() == [[33, 11, 22, 13, 12, 23]]


def test_nrrd_ignores_what_follows_its_voxels(tmp_path):
    lines = "type: uchar", "dimension: 1", "sizes: 2", "encoding: raw"
    path = nrrd(tmp_path / "a.nrrd", *lines, data=b"\1\2\n")
    check(io.read(path), [[0, 0, 0], [1, 0, 0]], [1, 2])


def test_detached_headers_name_many_files(tmp_path):
    for k, layer in enumerate(VOXELS):
        (tmp_path / f"z{k + 1:02}").write_bytes(b"head" + layer.astype(">i2").tobytes())
    names = [f"z{k:02}" for k in range(1, 6)]
    for source in ["z%02d 1 5 1"], ["LIST", *names]:
        mhd = "HeaderSize = -1", "ElementByteOrderMSB = True", f"ElementDataFile = {source[0]}"
        check(io.read(metaimage(tmp_path / "a.mhd", *mhd, *source[1:])))
        path = nrrd(
            tmp_path / "a.nhdr",
            *("type: short", "dimension: 3", "sizes: 4 3 5", "endian: big", "encoding: raw"),
            *("spacings: 2 2 4", "axis mins: 0 0 0", "centers: cell node cell", "byte skip: 4"),
            *(f"data file: {source[0]}", *source[1:]),
        )
        check(io.read(path), INDICES * [2, 2, 4] + [1, 0, 2])
    (tmp_path / "z03").unlink()
    with pytest.raises(io.ReadError, match="its data file z03 is missing"):
        io.read(path)


def test_a_tilted_gantry_shears_the_grid_and_each_slice_has_its_scale(tmp_path):
    origins = [(5, 6, 7 + 2 * k) for k in range(5)]
    for k, origin in enumerate(origins):
        place = {
            "ImagePositionPatient": [*origin],
            "ImageOrientationPatient": [1, 0, 0, 0, 0.8, 0.6],
        }
        dicom(tmp_path / f"{9 - k}", VOXELS[k], RescaleSlope=k + 1, RescaleIntercept=-k, **place)
    gzipped(tmp_path / "7")  # A copy counts once.
    k = np.arange(5)[:, None, None]
    check(data := io.read(tmp_path), in_slices(origins, down=(0, 1.6, 1.2)), VOXELS * (k + 1) - k)
    assert data.mesh.is_uniform
    assert data.metadata["space"] == "LPS"


@pytest.mark.parametrize("drift", [0, 0.5])
def test_uneven_slices_each_lie_at_their_position(tmp_path, drift):
    origins = [(0, drift * z, z) for z in (0, 1, 2, 6, 10)]
    slices(tmp_path, origins)
    with pytest.warns(UserWarning, match="1 to 4 apart"):
        check(io.read(tmp_path), in_slices(origins))


def test_several_series_are_blocks_and_repeats_are_steps(tmp_path):
    origins = [(0, 0, z) for z in range(5)]
    slices(tmp_path, origins, "A", SeriesInstanceUID="1.2.4", SeriesNumber=2)
    slices(tmp_path, origins, "B", SeriesNumber=1, TriggerTime=20, InstanceNumber=1)
    slices(tmp_path, origins, "C", SeriesNumber=1, TriggerTime=70, InstanceNumber=2, RescaleSlope=2)
    assert io.times(tmp_path) == [0, 0.05]
    first, second = io.open(tmp_path)[1]
    assert (first.name, second.name) == ("1 CT", "2 CT")
    check(first, in_slices(origins), 2 * VOXELS)
    check(second, in_slices(origins))
    (tmp_path / "C3").unlink()
    with pytest.raises(io.ReadError, match="2 images at some places and 1 at others"):
        io.read(tmp_path)


def test_dicom_files_are_found_in_nested_folders(tmp_path):
    origins = [(0, 0, z) for z in range(5)]
    for number in 1, 2:
        (folder := tmp_path / "patient" / "study" / f"series{number}").mkdir(parents=True)
        slices(folder, origins, SeriesInstanceUID=f"1.2.{number}", SeriesNumber=number)
    (tmp_path / "README").write_text("no image")
    with pytest.warns(UserWarning, match="no DICOM images: README"):
        first, second = io.read(tmp_path)
    assert (first.name, second.name) == ("1 CT", "2 CT")
    check(second, in_slices(origins))
    check(io.read(folder), in_slices(origins))


@pytest.mark.parametrize("name", ["a.mgh", "a.mgz"])
def test_freesurfer_s_volumes(tmp_path, name):
    image = nibabel.MGHImage(np.stack([VOXELS, -VOXELS]).T, AFFINE)
    image.header["tr"] = 2500
    nibabel.save(image, path := tmp_path / name)
    check(data := io.read(path, step=1), values=-VOXELS)
    assert (data.metadata["space"], data.metadata["time"]) == ("RAS", 2.5)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(io.ReadError, match="cut short"):
        io.read(path, step=1)


def test_an_enhanced_file_places_each_compressed_frame(tmp_path):
    origins, voxels = [(1, 2, -3 * k) for k in range(5)], (VOXELS + 100).astype("u2")
    groups = [item(PlanePositionSequence=[item(ImagePositionPatient=[*x])]) for x in origins]
    packed = encapsulate([bytes(imagecodecs.jpegls_encode(layer)) for layer in voxels])
    own = {"PerFrameFunctionalGroupsSequence": groups, "PixelData": packed}
    path = dicom(tmp_path / "a.dcm", voxels, uid.JPEGLSLossless, **own)
    check(io.read(path), in_slices(origins[::-1]), voxels[::-1])


def test_imagej_s_and_ome_s_calibrations(tmp_path):
    data = io.read(gzipped(imagej(tmp_path / "a.tif")))
    check(data, (INDICES - [2, 0, 0]) * [0.5, 0.25, 2.5])
    assert data.metadata == {"length_unit": "µm"}
    sizes = {
        "PhysicalSizeX": 2,
        "PhysicalSizeY": 3,
        "PhysicalSizeZ": 500,
        "PhysicalSizeZUnit": "nm",
    }
    known = {"axes": "TCZYX", "TimeIncrement": 4, "Channel": {"Name": ["DAPI", "GFP"]}, **sizes}
    voxels = np.multiply.outer([[1, 2], [3, 4]], VOXELS).astype("i2")
    options = {"photometric": "minisblack", "compression": "lzw", "metadata": known}
    tifffile.imwrite(path := tmp_path / "b.ome.tif", voxels, **options)
    assert io.times(path) == [0, 4]
    check(io.read(path, step=1), INDICES * [2, 3, 0.5], 4 * VOXELS, "GFP")


def test_a_folder_of_tiff_slices_is_in_natural_order(tmp_path):
    colors = np.stack([VOXELS, VOXELS + 1, VOXELS + 2], axis=-1).astype("u1")
    for k, layer in enumerate(colors):
        tifffile.imwrite(tmp_path / f"slice{k + 8}.tif", layer, photometric="rgb")
    check(io.read(tmp_path), INDICES, colors)
    tifffile.imwrite(tmp_path / "slice10.tif", colors[0, :2], photometric="rgb")
    with pytest.raises(io.ReadError, match=r"in slice10\.tif: its size or its type"):
        io.read(tmp_path)


WRITERS = {
    "a.nii": nifti,
    "a.nii.gz": nifti,
    "a.nrrd": placed_nrrd,
    "a.mha": packed_metaimage,
    "a.dcm": dicom,
    "a.tif": imagej,
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    content = (path := WRITERS[name](tmp_path / name)).read_bytes()
    # What follows the voxels may go unnoticed: gzip's checksum in NRRD, and TIFF's last pages.
    end = content.rfind(VOXELS[-1].tobytes()) if name == "a.tif" else len(content) - 8
    for length in range(0, end, 23):
        path.write_bytes(content[:length])
        with pytest.raises(io.ReadError, match=name):
            io.read(path)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_slice_that_is_cut_short_is_not_passed_over(tmp_path):
    slices(tmp_path, [(0, 0, z) for z in range(5)])
    content = (tmp_path / "IM2").read_bytes()
    for length in range(132, len(content), 37):
        (tmp_path / "IM2").write_bytes(content[:length])
        with pytest.raises(io.ReadError, match="in IM2: "):
            io.read(tmp_path)


@pytest.mark.parametrize(
    ("name", "module"),
    [("a.nii", "nibabel"), ("a.nrrd", "nrrd"), ("a.dcm", "pydicom"), ("a.tif", "tifffile")],
)
def test_a_missing_library_names_its_extra(tmp_path, monkeypatch, name, module):
    path = WRITERS[name](tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=f"^{module} is not installed: .* `vis` extra"):
        io.read(path)


def test_a_missing_codec_names_its_extra(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", VOXELS[0], compression="lzw")
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    with pytest.raises(MissingExtraError, match="`codecs` extra"):
        io.read(tmp_path / "a.tif")
