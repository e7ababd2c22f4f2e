"""The look that all plots share, and their files."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#777777"
PNG_DPI = 200

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # fixed, since placing it costs a pass over every tick
    "legend.fontsize": 8,
    "legend.edgecolor": "none",
    "lines.linewidth": 1.7,
    "svg.hashsalt": "bcus",  # one run gives one file
    "text.parse_math": False,
}


@dataclass(frozen=True)
class Plot:
    """A finished plot. `name` is its file's stem."""

    name: str
    title: str
    caption: str
    svg: bytes
    png: bytes


def render(name: str, title: str, caption: str, footer: str, draw: Callable[[Axes], None]) -> Plot:
    """Draws on a figure of its own, leaving pyplot and the user's backend alone."""
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(4.4, 4.4))
        axes = figure.add_axes((0.15, 0.16, 0.81, 0.76))
        axes.set_title(title)
        draw(axes)
        figure.text(0.02, 0.015, footer, fontsize=7.5, color="#555555")
        svg, png = BytesIO(), BytesIO()
        figure.savefig(
            svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None}
        )
        figure.savefig(
            png, format="png", dpi=PNG_DPI, metadata={"Software": None}, pil_kwargs={"compress_level": 3}
        )
    return Plot(name, title, caption, svg.getvalue(), png.getvalue())
