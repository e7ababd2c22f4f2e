"""From a map of lesion probabilities to a square round the lesion, and pictures into it and out again.

A window is B×3: its centre's x and y and half its side, in pixels. All of this exports to ONNX.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

CONTEXT = 1.35
"""The window's side over the lesion's longer one. The margin and the tissue round it decide much."""
MARGIN = 0.08
"""Added to the side, as a share of the picture's, so that small lesions get relatively more context."""
GRID = 24


def strongest_region(probabilities: Tensor) -> Tensor:
    """The B×1×H×W map with only the connected region round its strongest place left."""
    coarse = F.interpolate(probabilities, (GRID, GRID), mode="bilinear")
    inside = (coarse >= coarse.amax((2, 3), keepdim=True) / 2).to(coarse.dtype)
    # Smoothing prefers a broad region to a speck that is a little surer.
    strength = F.avg_pool2d(coarse, 3, 1, 1) * inside
    region = (strength == strength.amax((2, 3), keepdim=True)).to(coarse.dtype)
    for _ in range(GRID):
        region = F.max_pool2d(region, 3, 1, 1) * inside
    return probabilities * F.interpolate(F.max_pool2d(region, 3, 1, 1), probabilities.shape[2:])


def window_round(probabilities: Tensor, size: tuple[int, int]) -> Tensor:
    """The window round the strongest region of a map that covers a picture of `size`.

    It comes from moments and not from a threshold, so that a rounding error cannot make it jump.
    """
    region = strongest_region(probabilities.float())
    weights = (2 * region / region.amax((2, 3), keepdim=True).clamp(min=1e-12) - 0.5).clamp(0, 1)[:, 0] + 1e-9
    (x, width), (y, height) = _spread(weights.sum(1), size[1]), _spread(weights.sum(2), size[0])
    side = CONTEXT * torch.maximum(width, height) + MARGIN * max(size)
    return torch.stack([x, y, side.clamp(max=1.1 * max(size)) / 2], 1)


def _spread(profile: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """The centre and the extent of an ellipse with this profile: four standard deviations."""
    shares, places = profile / profile.sum(1, keepdim=True), _centres(profile.shape[1], profile) * length
    centre = (shares * places).sum(1)
    return centre, 4 * (shares * (places - centre[:, None]) ** 2).sum(1).sqrt()


def jittered(windows: Tensor) -> Tensor:
    """Windows as far off as a locator's are."""
    noise = torch.randn_like(windows).clamp(-2, 2)
    half = windows[:, 2:]
    return torch.cat([windows[:, :2] + 0.09 * half * noise[:, :2], half * (0.13 * noise[:, 2:]).exp()], 1)


def cut_out(pictures: Tensor, windows: Tensor, side: int) -> Tensor:
    """Each picture's window at `side` pixels, black beyond the picture's edge."""
    height, width = pictures.shape[2:]
    # Twice as fine and then averaged, or a large window's speckle would alias.
    steps = windows[:, 2:] * (2 * _centres(2 * side, windows) - 1)
    columns, rows = (windows[:, :1] + steps) / width * 2 - 1, (windows[:, 1:2] + steps) / height * 2 - 1
    return F.avg_pool2d(_sampled(pictures, columns, rows), 2)


def put_back(maps: Tensor, windows: Tensor, size: tuple[int, int]) -> Tensor:
    """Maps over windows, laid into pictures of `size` that are zero elsewhere."""
    columns = (_centres(size[1], windows) * size[1] - windows[:, :1]) / windows[:, 2:]
    rows = (_centres(size[0], windows) * size[0] - windows[:, 1:2]) / windows[:, 2:]
    return _sampled(maps, columns, rows)


def _centres(count: int, like: Tensor) -> Tensor:
    return (torch.arange(count, device=like.device, dtype=like.dtype) + 0.5) / count


def _sampled(pictures: Tensor, columns: Tensor, rows: Tensor) -> Tensor:
    grid = torch.stack(torch.broadcast_tensors(columns[:, None, :], rows[:, :, None]), 3)
    return F.grid_sample(pictures.to(grid.dtype), grid, align_corners=False).to(pictures.dtype)
