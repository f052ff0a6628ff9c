"""Turning a table with a row for each point into the arrays that the statistics take.

The arrays are shaped (images, estimators, points), where an estimator is a model, a baseline, or people's average
answer. An image with fewer points than the others is padded with 0.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from howfar.analysis.stats.averages import Ratings
from howfar.analysis.stats.grid import Floats, Grid, Indices, divide
from howfar.analysis.study.settings import Distance
from howfar.analysis.study.stimuli import has_positions, range_per_depth, row_of

POOLED_GROUPS = 200


class Arrangement:
    """Gives each row of `points` its index in arrays shaped (images, 1, points).

    A study is `pooled` if no image has enough points for a correlation. All of its points are then treated as one
    image.
    """

    def __init__(self, points: pd.DataFrame, pooled: bool, distance: Distance) -> None:
        self.points, self.pooled, self.distance = points, pooled, distance
        self._row: Indices = np.zeros(len(points), np.intp) if self.pooled else pd.factorize(points["image"])[0]
        self._column: Indices = points.groupby(self._row).cumcount().to_numpy()
        self._shape = (int(self._row.max()) + 1, 1, int(self._column.max()) + 1)

    def arrange(self, values: "Floats | pd.Series[float]") -> Floats:
        """Turn a value for each row of `points` into (images, 1, points), with 0 on padding."""
        arranged = np.zeros(self._shape)
        arranged[self._row, 0, self._column] = values
        return arranged

    def per_point(self, arranged: Floats) -> Floats:
        """Undo `arrange`, giving (points, estimators)."""
        return arranged[self._row, :, self._column]

    @cached_property
    def grid(self) -> Grid:
        """The points' true distances and, where known, their positions in the picture."""
        points = self.points
        truth = self.arrange(points["truth_m"])
        if not has_positions(points):
            return Grid(truth)
        right, up = (points["x"] + 0.5) / points["width"] - 0.5, 0.5 - (points["y"] + 0.5) / points["height"]
        stretch = self.distance_per_depth if self.distance == "range" else None
        return Grid(truth, self.arrange(right), self.arrange(up), stretch)

    @cached_property
    def distance_per_depth(self) -> Floats:
        """The factor at each point that turns a model's depth into the distance that people were asked for.

        It is 1 unless they were asked for range: the straight-line distance from the camera.
        """
        return self.arrange(range_per_depth(self.points)) if self.distance == "range" else self.grid.ones

    @cached_property
    def depths(self) -> Grid:
        """The true distances along the camera's optical axis, which is how models give depth."""
        return Grid(np.nan_to_num(divide(self.grid.truth, self.distance_per_depth)))

    @cached_property
    def scenes(self) -> "pd.Series[str]":
        """Each point's scene."""
        return scenes_of(self.points)

    @cached_property
    def left_out_together(self) -> "pd.Categorical[str]":
        """What the jackknife leaves each image out with, or each point of a pooled study: usually its scene.

        A pooled statistic is worked out again for each, so more than POOLED_GROUPS scenes are dealt into that many.
        """
        if not self.pooled:
            return pd.Categorical(self.scenes.groupby(self._row).first())
        if self.scenes.nunique() <= POOLED_GROUPS:
            return pd.Categorical(self.scenes)
        return pd.Categorical((pd.util.hash_array(self.scenes.to_numpy(object)) % POOLED_GROUPS).astype(str))

    def ratings(self, answers: pd.DataFrame) -> tuple[list[Ratings], int]:
        """Return each image's answers, and the number of people. People are numbered in the order of their ids."""
        person, people = pd.factorize(answers["participant"], sort=True)
        index = row_of(self.points, answers)
        scored = index >= 0
        person, index, distance = person[scored], index[scored], answers["distance_m"].to_numpy()[scored]
        # One table holds all images, with a row for each pair of an image and one of its raters.
        pairs, row = np.unique(self._row[index] * len(people) + person, return_inverse=True)
        image, rater = np.divmod(pairs, len(people))
        table = np.where(self.grid.ones[image, 0] > 0, np.nan, 0)
        table[row, self._column[index]] = distance
        ends = np.searchsorted(image, np.arange(1, len(self.grid)))
        return list(map(Ratings, np.split(rater, ends), np.split(table, ends))), len(people)


def scenes_of(points: pd.DataFrame) -> "pd.Series[str]":
    """Each point's scene. An image with no stated scene is a scene of its own."""
    return ("scene " + points["scene"]).where(points["scene"] != "", "image " + points["image"])
