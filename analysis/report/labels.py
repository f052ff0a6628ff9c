"""Naming the points of a scatter plot without piling the names up."""

from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from howfar.analysis.report.style import INK

MARKER_PX = 5
PLACES = [
    ((7, 0), "left", "center"),
    ((-7, 0), "right", "center"),
    ((0, 6), "center", "bottom"),
    ((0, -6), "center", "top"),
    ((4, 4), "left", "bottom"),
    ((4, -4), "left", "top"),
    ((-4, 4), "right", "bottom"),
    ((-4, -4), "right", "top"),
]


def name_points(axes: Axes, points: Iterable[tuple[float, float, str]]) -> None:
    """Earlier points have first choice, and a name with no free place is left off. An empty name only keeps
    its marker clear. Lay the figure out first.
    """
    points = list(points)
    centres = [axes.transData.transform((x, y)) for x, y, _ in points]
    taken = [Bbox([centre - MARKER_PX, centre + MARKER_PX]) for centre in centres]
    taken += [text.get_window_extent() for text in axes.texts if isinstance(text, Text)]
    frame = axes.get_window_extent()
    for x, y, name in (point for point in points if point[2]):
        for offset, across, down in PLACES:
            text = axes.annotate(
                name, (x, y), offset, textcoords="offset points", ha=across, va=down, size=7.5, color=INK
            )
            text.set_in_layout(False)
            box = text.get_window_extent()
            if frame.contains(box.x0, box.y0) and frame.contains(box.x1, box.y1) and not box.count_overlaps(taken):
                taken.append(box)
                break
            text.remove()
