"""A DICOM file's pixels, through pydicom.

This module is also a decoding plugin for pydicom, which has none of its own for imagecodecs.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from tack.extras import require
from tack.interop.host.ragged import HostArray
from tack.io.errors import BadFileError
from tack.io.formats.scans.dicom_frames import Frame, dataset_in

_JPEG = "1.2.840.10008.1.2.4."
_CODECS = {
    **{f"{_JPEG}{number}": "jpeg" for number in (51, 57, 70)},
    **{f"{_JPEG}{number}": "jpegls" for number in (80, 81)},
    **{f"{_JPEG}{number}": "jpeg2k" for number in (201, 202, 203)},
}
"""The transfer syntaxes that pydicom and Pillow cannot decode between them."""

DECODER_DEPENDENCIES = dict.fromkeys(_CODECS, ("imagecodecs",))


def pixels_of(frames: Sequence[Frame]) -> Iterator[HostArray]:
    """The values of some frames of one file, with no slope or intercept. Colours are RGB."""
    pixels = require("pydicom.pixels", "vis")
    dataset = dataset_in(frames[0].file, with_pixels=True)
    if not any(f"{kind}PixelData" in dataset for kind in ("", "Float", "DoubleFloat")):
        raise BadFileError("it is cut short: it has no pixels")
    decoder = _decoder(dataset.file_meta.TransferSyntaxUID)
    for index, tiles in itertools.groupby(frames, lambda frame: frame.number):
        values, _ = decoder.as_array(dataset, index=index, **pixels.as_pixel_options(dataset))
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            values = pixels.apply_color_lut(values, dataset)
        elif dataset.get("ModalityLUTSequence"):
            values = pixels.apply_modality_lut(values, dataset)
        for frame in tiles:
            rows, columns = frame.shape
            down, across = divmod(frame.tile or 0, values.shape[1] // columns)
            yield values[down * rows :, across * columns :][:rows, :columns]


def _decoder(syntax: Any) -> Any:
    if syntax in _CODECS:
        require("imagecodecs", "codecs")
        decoder = require("pydicom.pixels.decoders.base", "vis").Decoder(syntax)
        decoder.add_plugin("imagecodecs", (__name__, decode.__name__))
        return decoder
    try:
        return require("pydicom.pixels", "vis").get_decoder(syntax)
    except NotImplementedError:
        raise BadFileError(f"its pixels are in {syntax.name}, which Tack does not read") from None


def is_available(syntax: str) -> bool:
    """pydicom asks this of a plugin."""
    return syntax in _CODECS


def decode(content: bytes, runner: Any) -> bytes:
    """One frame's samples, interleaved, and in the colour space that the header names."""
    codec, options = _CODECS[runner.transfer_syntax], {}
    if codec == "jpeg" and runner.samples_per_pixel == 3:
        options = {"colorspace": "RGB", "outcolorspace": "RGB"}  # So that nothing is converted.
    values = getattr(require("imagecodecs", "codecs"), f"{codec}_decode")(content, **options)
    runner.set_option("planar_configuration", 0)
    return bytes(values.astype(f"<{values.dtype.kind}{runner.bits_allocated // 8}").data)
