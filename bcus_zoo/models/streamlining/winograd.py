"""A 3×3 convolution in a quarter of the multiplications: F(4×4, 3×3) of Lavin and Gray, 2016.

oneDNN's own convolution already runs at a CPU's peak in fp32, so fewer operations are the only gain left.
With AVX-512 that peak is so high that the transforms cost more than they save.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

TILE, PATCH = 4, 6
# With fewer channels the transforms cost more than they save, and with smaller maps the padding does.
FEWEST_CHANNELS, SMALLEST_SIDE = 128, 7
FEWEST_PIXELS = 196
"""In a whole batch. With fewer, reading kernels that are four times as large takes the time."""


def _in_two_dimensions(rows: list[list[float]]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(matrix, matrix)


_PATCHES = _in_two_dimensions(
    [[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
     [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1]]
)  # fmt: skip
_KERNELS = (
    _in_two_dimensions([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24**2
)
_TILES = _in_two_dimensions(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)


def pays_for(shape: torch.Size) -> bool:
    images, channels, height, width = shape
    is_large = min(height, width) >= SMALLEST_SIDE and images * height * width >= FEWEST_PIXELS
    return channels >= FEWEST_CHANNELS and is_large and torch.backends.cpu.get_cpu_capability() == "AVX2"


def transformed(weight: Tensor) -> Tensor:
    """From out×in×3×3 weights to the 36×in×out that `convolve` takes."""
    return (_KERNELS @ weight.permute(2, 3, 1, 0).reshape(9, -1)).unflatten(1, (weight.shape[1], -1))


def convolve(values: Tensor, kernels: Tensor, bias: Tensor | None) -> Tensor:
    """As `conv2d` with stride 1 and padding 1."""
    images, channels, height, width = values.shape
    padded = F.pad(values.permute(0, 2, 3, 1), (0, 0, 1, 1 + -width % TILE, 1, 1 + -height % TILE))
    patches = padded.unfold(1, PATCH, TILE).unfold(2, PATCH, TILE).permute(4, 5, 0, 1, 2, 3)
    down, across = patches.shape[3:5]
    products = (_PATCHES @ patches.reshape(PATCH**2, -1)).view(PATCH**2, -1, channels) @ kernels
    tiles = (_TILES @ products.flatten(1)).view(TILE, TILE, images, down, across, -1)
    whole = tiles.permute(2, 3, 0, 4, 1, 5).reshape(images, TILE * down, TILE * across, -1)
    return (whole[:, :height, :width] + (0 if bias is None else bias)).permute(0, 3, 1, 2)
