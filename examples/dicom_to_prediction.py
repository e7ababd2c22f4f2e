"""From a DICOM file to a diagnosis for each frame, and a picture of what the model found.

python examples/dicom_to_prediction.py OUT [FILE...]

Without FILE it makes a cine loop from the phantom, whose scores are not clinical results.
"""

import sys
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

import bcus_zoo as bz
from bcus_zoo.visuals.overlays import write_overlays


def simulated_loop(file: Path) -> Path:
    views = [case.image[:208, :208] for case in bz.make_phantom(1, views=3, size=260)]
    dicom = Dataset()
    dicom.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
    dicom.set_pixel_data(np.stack(views), "MONOCHROME2", bits_stored=8)
    file.parent.mkdir(parents=True, exist_ok=True)
    dicom.save_as(file, enforce_file_format=True)
    return file


out, *files = sys.argv[1:]
frames = bz.read_cohort(files or simulated_loop(Path(out, "loop.dcm")), labelled=False)
found = bz.load("lesion-zoom").predict(frames)  # it finds the scan inside a whole screen by itself
print(found.to_frame()[["image", "predicted", "p_malignant"]])
print(*write_overlays(Path(out, "overlays"), frames, found), sep="\n")
