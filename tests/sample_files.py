"""Small pictures and DICOM files for the readers' tests."""

import zlib

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

HEIGHT, WIDTH = 48, 64


def speckle(seed=0):
    return np.random.default_rng(seed).integers(0, 256, (HEIGHT, WIDTH), dtype=np.uint8)


def block(left=8, top=10, right=24, bottom=30):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top:bottom, left:right] = True
    return mask


def save(path, pixels=None, **options):
    """Without pixels, a scan of its own for each path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = speckle(zlib.crc32("/".join(path.parts[-2:]).encode())) if pixels is None else pixels
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def scans(root, *names):
    return [save(root / name) for name in names]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def dicom(pixels=None, photometric="MONOCHROME2", bits=8, **fields):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID = uid.UltrasoundImageStorage
    dataset.SOPInstanceUID = "1.2.3"
    pixels = speckle() if pixels is None else pixels
    dataset.set_pixel_data(pixels, photometric, bits, generate_instance_uid=False)
    dataset.update(fields)
    return dataset


def save_dicom(path, pixels=None, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset = pixels if isinstance(pixels, Dataset) else dicom(pixels, **fields)
    dataset.save_as(path, enforce_file_format=True)
    return path


def region(left, top, right, bottom):
    """A 2D tissue region of 0.01 cm a pixel across and 0.02 cm down."""
    item = Dataset()
    item.RegionSpatialFormat = item.RegionDataType = 1
    item.RegionLocationMinX0, item.RegionLocationMinY0 = left, top
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = right, bottom
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = 3
    item.PhysicalDeltaX, item.PhysicalDeltaY = 0.01, 0.02
    return item


def by_name(cohort, field):
    return {case.name: getattr(case, field) for case in cohort}


def reasons(cohort):
    return [problem.reason for problem in cohort.problems]
