"""Place one edge of a scan. Each function looks for the top edge; callers turn the picture for the others."""

import numpy as np

from bcus_zoo.io.geometry import Mask, Pixels

FAINT = 64


def first_tissue_row(tissue: Mask) -> int:
    """Where the tissue starts, not counting labels and bars that stick out of a straight edge."""
    cover = np.count_nonzero(tissue, axis=1)
    first = int(np.argmax(cover > 0))
    reach = np.count_nonzero(cover) // 4
    before = np.maximum.accumulate(cover)[first : first + reach]
    after = cover[first + 2 : first + 2 + reach]
    jumps = np.flatnonzero(after - before[: len(after)] >= 0.45 * cover.max())
    if not len(jumps):
        return first
    row = first + int(jumps[0])
    return row + 1 + int(np.argmax(np.diff(cover[row : row + 3])))


def past_faint_echoes(contrast: Pixels, background: Mask, row: int) -> int:
    """`row`, moved up past the scattered faint echoes into which a scan fades."""
    drawn = ~background[:row]
    faint = np.count_nonzero(drawn & (contrast[:row] < FAINT), axis=1)
    bright = np.count_nonzero(drawn, axis=1) - faint
    stops = np.flatnonzero((faint == 0) | (3 * bright > faint))
    return int(stops[-1]) + 1 if len(stops) else 0


def straight_edge(contrast: Pixels, least_step: int) -> int | None:
    """The row at which the background gives way to the scan all at once, if there is one.

    `contrast` is each pixel's distance from the background's level, in a strip round the expected edge.
    """
    if len(contrast) < 4:
        return None
    strip = contrast.astype(np.int16)
    # The step is measured over three rows, as a rescaled screenshot smears it.
    outside, inside = strip[:-3], np.minimum(strip[2:-1], strip[3:])
    steps = np.mean(inside >= 3 * outside + least_step, axis=1)
    if steps.max() < 0.4:
        return None
    row = int(np.argmax(steps >= 0.8 * steps.max()))
    rises = np.diff(np.minimum(strip[row : row + 4], FAINT).mean(axis=1))
    row += 1 + int(np.argmax(rises))

    # A thin blank line may lie between a banner and the skin.
    variation = strip[row:].std(axis=1)
    blank = int(np.argmax(variation > 1))
    return row + blank if variation[blank] > 6 else row
