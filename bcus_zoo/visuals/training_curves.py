"""Loss and validation metrics by epoch."""

import re
from functools import partial
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bcus_zoo.visuals.canvas import BLUE, GREEN, GREY, ORANGE, PINK, Plot, render

_WORDS = {"train": "training", "val": "validation", "auc": "AUC", "auroc": "AUC"}


def training_plots(history: pd.DataFrame, footer: str) -> list[Plot]:
    """A plot for each stage. `history` has `epoch`, `train_*` and `val_*`, perhaps `stage` and `fold`."""
    history = history.assign(
        **{name: history[name].fillna("") if name in history else "" for name in ("stage", "fold")}
    )
    plots = []
    for stage, rows in history.groupby("stage", sort=False):
        name = re.sub(r"\W+", "_", f"training {stage}".strip())
        caption = "A line for each fold." if rows["fold"].nunique() > 1 else "Means over each epoch."
        title = f"Training: {stage}" if stage else "Training"
        plots.append(
            render(name, title, caption, footer, partial(_draw_stage, rows=rows.dropna(axis=1, how="all")))
        )
    return plots


def _draw_stage(axes: Axes, rows: pd.DataFrame) -> None:
    losses = [name for name in ("train_loss", "val_loss") if name in rows]
    losses = losses or [name for name in rows if "loss" in name]
    scores = [
        name
        for name in rows
        if name.startswith("val_") and "loss" not in name and rows[name].dropna().between(0, 1).all()
    ]
    _draw_lines(axes, rows, losses, [GREY, BLUE, PINK], "Loss")
    if scores:
        box = axes.get_position()
        axes.set_position((box.x0, box.y0 + 0.54 * box.height, box.width, 0.46 * box.height))
        axes.tick_params(labelbottom=False)
        axes = axes.figure.add_axes((box.x0, box.y0, box.width, 0.46 * box.height), sharex=axes)
        _draw_lines(axes, rows, scores[:4], [BLUE, ORANGE, GREEN, PINK], "Score")
    axes.set_xlabel("Epoch")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def _draw_lines(axes: Axes, rows: pd.DataFrame, columns: list[str], colours: list[str], what: str) -> None:
    for column, colour in zip(columns, cycle(colours)):
        label = " ".join(_WORDS.get(word, word) for word in column.split("_"))
        for number, (_, fold) in enumerate(rows.dropna(subset=column).groupby("fold", sort=False)):
            marker = "." if len(fold) < 20 else ""
            axes.plot(
                fold["epoch"],
                fold[column],
                color=colour,
                marker=marker,
                linewidth=1.2,
                label=None if number else label,
            )
    axes.set_ylabel(what)
    if columns:
        axes.legend(loc="upper right" if what == "Loss" else "lower right")
