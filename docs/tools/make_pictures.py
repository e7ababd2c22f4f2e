"""Draws the pictures in docs/images from the phantom, so that the repository holds no patient's scan.

python docs/tools/make_pictures.py
"""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

import bcus_zoo as bz
from bcus_zoo.visuals.drawing import add_diagnosis
from bcus_zoo.visuals.overlays import draw_case

FOLDER = Path(__file__).parents[1] / "images"
GAP = 6


def overlay(model: str, case: bz.Case, heat: bool = False) -> Image.Image:
    loaded = bz.load(model)
    found = loaded.predict(bz.Cohort([case]))
    picture = draw_case(case, found, loaded.grad_cam if heat else None)
    add_diagnosis(picture, found, 0)
    return picture


def save(name: str, *rows: Sequence[Image.Image], height: int = 320) -> None:
    """Pictures that stand above one another must have one shape."""
    widths = [round(picture.width * height / picture.height) for picture in rows[0]]
    sheet = Image.new(
        "RGB", (sum(widths) + GAP * (len(widths) - 1), len(rows) * (height + GAP) - GAP), "white"
    )
    for line, row in enumerate(rows):
        for column, picture in enumerate(row):
            corner = sum(widths[:column]) + GAP * column, line * (height + GAP)
            sheet.paste(picture.resize((widths[column], height)), corner)
    sheet.save(FOLDER / name, quality=85, subsampling=0)


if __name__ == "__main__":
    # The phantom's first patients, not a choice of those that the models get right.
    cases = [case for case in bz.make_phantom(4, views=1, size=320) if case.lesion == "a"]
    save("overlay.jpg", [overlay("lesion-zoom", case) for case in cases])
    models = ("lesion-zoom", "rpf-eld", "efficientdet", "slic-svm")
    save("findings.jpg", [overlay(model, cases[1], heat=model == "rpf-eld") for model in models])

    cases.append(bz.make_phantom(4, normal=True, views=1, size=320)[-1])
    rows = ([Image.fromarray(getattr(case, kind)) for case in cases] for kind in ("image", "elastogram"))
    save("phantom.jpg", *rows, height=240)
