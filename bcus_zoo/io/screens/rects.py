"""Arithmetic on rectangles."""

from bcus_zoo.io.geometry import Rect


def moved(inner: Rect, outer: Rect) -> Rect:
    """`inner`, which counts from the corner of `outer`, in the coordinates that `outer` is given in."""
    return Rect(
        inner.left + outer.left, inner.top + outer.top, inner.right + outer.left, inner.bottom + outer.top
    )


def overlap(first: Rect, second: Rect) -> Rect:
    """What both cover. If they do not meet, its width or height is zero or less."""
    return Rect(*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:]))
