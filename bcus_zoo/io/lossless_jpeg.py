"""A pydicom decoding plugin for 8-bit lossless JPEG, which many scanners export.

Pillow decodes it, but pydicom offers it only to GDCM and to a GPL package.
"""

from io import BytesIO

from PIL import Image
from pydicom.pixels.decoders.base import DecodeRunner
from pydicom.uid import JPEGLossless, JPEGLosslessSV1

DECODER_DEPENDENCIES = dict.fromkeys((JPEGLossless, JPEGLosslessSV1), ("pillow>=11",))


def is_available(uid: str) -> bool:
    return uid in DECODER_DEPENDENCIES


def decode_frame(source: bytes, runner: DecodeRunner) -> bytes:
    runner.set_option("planar_configuration", 0)
    return Image.open(BytesIO(source), formats=["JPEG"]).tobytes()
