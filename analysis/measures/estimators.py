"""The estimators of one condition, side by side, and their scores.

An estimator gives a distance at every point. People's average answer comes first, then models, then baselines. The
condition is "aligned" (scale and shift are fitted to the true distances z in each image) or "absolute" (they are not).
"""

import numpy as np
import pandas as pd

from howfar.analysis.io.cores import once
from howfar.analysis.measures import intervals
from howfar.analysis.measures.accuracies import COMPRESSION, ORDER, RMSE, Accuracy
from howfar.analysis.measures.conditions import OTHERS, PEOPLE, Condition, Distances, Estimator, whatever_the_kind
from howfar.analysis.measures.likeness import Likeness
from howfar.analysis.measures.other_fences import AtOtherFences
from howfar.analysis.measures.similarities import SIMILARITIES, SIMILARITY
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.stats import accuracy, noise
from howfar.analysis.stats.bootstrap import ClusterBootstrap
from howfar.analysis.stats.controls import Controls, or_zero, with_declined_filled
from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.error_space import correlation_matrix
from howfar.analysis.stats.grid import Flags, Floats, Grid, Indices, mean_defined
from howfar.analysis.stats.intervals import Resampled
from howfar.analysis.stats.seeds import generator

MIN_RESIDUAL = 0.001  # as a share of the distance; errors this small are finer than any depth sensor measures
COPY_R = 0.999
COMPARABLE = [*SIMILARITIES, "rmse_common_m", *accuracy.STANDARD, "ordinal_accuracy", "compression"]
MIN_ATTEMPTED = 0.95  # of the points. Giving up raises error and lowers similarity, which would draw an inverse U


class Estimators:
    """The estimators that have values in one condition, and their scores, each worked out when first asked for.

    `values` is (images, estimators, points), in metres, and `shapes` is what similarity reads. In both, a declined
    point is filled in so that it leaves no residual. `truth_noise` is the most that the depth sensor may err by. A
    score has an entry for each estimator, in the order of `names`. Index it with PEOPLE for people, or with OTHERS for
    the models and baselines.
    """

    def __init__(
        self,
        split_half: SplitHalves,
        at_other_fences: AtOtherFences,
        members: list[Estimator],
        condition: Condition,
        truth_noise: float = 0,
    ) -> None:
        self.at_other_fences = at_other_fences
        self.split_half, self.grid, self.condition = split_half, split_half.grid, condition
        self.members = [each for each in members if condition in each.distances]
        self.names = np.array([each.name for each in self.members])
        self.distances = _joined([each.distances[condition] for each in self.members])
        self.shapes = with_declined_filled(self.grid.linear, self.distances.shape)
        self._gave_up = ~self.shapes.any(-1, keepdims=True)  # the images with one value, or with too few answers
        self.values = with_declined_filled(self.grid.linear, self.distances.metres)
        if self._gave_up.any():  # which is rare, and takes a copy
            flat = self.grid.mean(self.distances.judged)[..., None] * self.grid.ones
            self.values = np.where(self._gave_up, flat, self.values)
        self.reference, self.others = self.values[:, PEOPLE, None], self.values[:, OTHERS]
        self.truth_noise = _no_more_than_any_residual(truth_noise, self.grid, members)
        """The depth sensor's error that the verdicts allow for, as a share of the distance."""
        self.likeness = {
            each: Likeness(
                each, split_half, at_other_fences, self.distances.shape[:, OTHERS], condition, self.truth_noise
            )
            for each in SIMILARITIES.values()
        }
        """For each measure of similarity, every estimator's score on it."""
        self._resampled_families: dict[bytes, ClusterBootstrap] = {}

    def with_members(self, members: list[Estimator]) -> "Estimators":
        """A new set of estimators, scored against the same people in the same condition. People must come first."""
        return Estimators(self.split_half, self.at_other_fences, members, self.condition, self.truth_noise)

    def table(self, **columns: object) -> pd.DataFrame:
        """A table with a row for each estimator: model, condition, and then these columns."""
        return pd.DataFrame({"model": self.names, "condition": self.condition, **columns})

    def measure(self, column: str) -> Resampled:
        """The scores in one column of scores.csv, which must be one of `COMPARABLE`."""
        if column in SIMILARITIES:
            return self.likeness[SIMILARITIES[column]].scores
        if column in ("rmse_m", "rmse_common_m"):
            return self.rmse_common if column == "rmse_common_m" else self.rmse
        if column == "ordinal_accuracy":
            return self.accuracy(ORDER, np.concatenate([each.given for each in self.members], axis=1))
        if column == "compression":
            return self.accuracy(COMPRESSION)
        return self.accuracy(Accuracy(column, column, accuracy.STANDARD[column], "plain"), self._read_by(column))

    def accuracy(self, measure: Accuracy, values: Floats | None = None) -> Resampled:
        """Each estimator's accuracy by one measure. Pass `values` to score those instead of its own.

        An error counts a declined point as the estimator's mean answer. A slope or a scale leaves it out, and is
        not capped.
        """
        if values is None:
            values = self.distances.judged if measure.form == "error" else np.nan_to_num(self.distances.metres)
        return intervals.accuracy(self.split_half, self.at_other_fences, measure, values, self.condition)

    @property
    def similarity(self) -> Resampled:
        """Each estimator's plain similarity, by which models are ranked. People's entry is their `agreement`.

        It is the partial r with the average answers of a random half of the people, controlling the true distance.
        """
        return self.likeness[SIMILARITY].scores

    @property
    def agreement(self) -> float:
        """The plain similarity between two random halves of the people."""
        return self.likeness[SIMILARITY].agreement

    @property
    def ceiling(self) -> float:
        """The plain similarity that a noiseless copy of people's errors would have."""
        return self.likeness[SIMILARITY].ceiling

    @once
    def rmse(self) -> Resampled:
        """Each estimator's RMSE in metres, averaged over images."""
        return self.accuracy(RMSE)

    @once
    def rmse_common(self) -> Resampled:
        """An RMSE that is fair between kinds: a disparity model, which is aligned in 1/z, is fitted once more to z."""
        return self.rmse if self.condition == "absolute" else self.accuracy(RMSE, self.distances.common)

    def standard(self, judged: Floats | None = None) -> dict[str, Floats]:
        """Each estimator's figure on each of the field's standard measures. Pass `judged` to score other distances."""
        return {name: self.per_image(name, judged).mean(0) for name in accuracy.STANDARD}

    def per_image(self, name: str, judged: Floats | None = None) -> Floats:
        """One of the standard measures, (images, estimators). For δ1, δ2 and δ3, a declined point is a miss."""
        return accuracy.STANDARD[name](self.grid, self._read_by(name, judged))

    def _read_by(self, name: str, judged: Floats | None = None) -> Floats:
        judged = self.distances.judged if judged is None else judged
        return np.where(np.isnan(self.distances.metres), 0, judged) if name in accuracy.DELTAS else judged

    @property
    def delta1(self) -> Floats:
        """Each estimator's share of points within a factor of 1.25 of the truth."""
        share: Floats = self.per_image("delta1").mean(0)
        return share

    @property
    def coverage(self) -> Floats:
        """The share of the points that each estimator answered."""
        return self._share_of_points(np.isfinite(self.distances.metres))

    def _share_of_points(self, chosen: Flags) -> Floats:
        points: Floats = (chosen * self.grid.ones).sum((0, 2))
        return points / float(self.grid.sizes.sum())

    @once
    def is_disparity(self) -> np.ndarray:
        """Whether each estimator gives disparity, and so is aligned in 1/z."""
        return np.array([each.kind == "disparity" for each in self.members])

    @once
    def is_model(self) -> np.ndarray:
        """Whether each estimator is a model, and not people or a baseline."""
        return np.array([each.role == "model" for each in self.members])

    @once
    def whatever_the_kind(self) -> "Estimators":
        """The same estimators, with every model aligned by one method that treats depth and disparity alike."""
        arrangement = self.split_half.arrangement
        members = [whatever_the_kind(arrangement, each) if each.role == "model" else each for each in self.members]
        return self.with_members(members)

    @once
    def unit_residuals(self) -> Floats:
        """Each estimator's error pattern, (images, estimators, points).

        That is its residual after regression on the true distance, scaled to norm 1 in each image.
        """
        return unit_residual(self.grid.linear, self.shapes)

    @once
    def unshrunk(self) -> Floats:
        """`values`, with aligned ones centred and stretched to the spread of the true distances in each image.

        This undoes a side effect of alignment: least squares shrinks a noisy estimator towards the mean.
        """
        return self.values if self.condition == "absolute" else noise.at_true_spread(self.grid, self.shapes)

    def similarity_to(self, references: Floats, grid: Grid | None = None) -> Floats:
        """Each estimator's plain similarity to each of these references as a whole, (references, estimators).

        `grid` gives other true distances to control.
        """
        linear, units = self.grid.linear, self.unit_residuals
        if grid is not None:
            linear, units = grid.linear, Controls(grid, [grid.ones, grid.truth], 0).unit_residuals(self.distances.shape)
        return mean_defined(unit_residual(linear, references) @ or_zero(units).swapaxes(1, 2))

    @once
    def models(self) -> Indices:
        """The indices of the models whose similarity is defined."""
        return np.flatnonzero(self.is_model & np.isfinite(self.similarity.value))

    @once
    def residual_size(self) -> Floats:
        """For each estimator, the SD of the noise that would leave a residual as large as its own, as a share of z."""
        return noise.residual_size(self.grid, self.unshrunk)

    @once
    def correlations(self) -> Floats:
        """The mean partial r between every two estimators, (estimators, estimators).

        An image in which a model has no pattern counts as 0.
        """
        units = self.unit_residuals
        r = correlation_matrix(np.concatenate([units[:, PEOPLE, None], or_zero(units[:, OTHERS])], axis=1))
        return np.where(np.eye(len(r)) * r > 0, 1, r)

    @once
    def independent_models(self) -> Indices:
        """The indices of the models that count in tests across models.

        A model is left out if it is a copy of an earlier one (r above COPY_R), if it all but equals the truth
        (`residual_size` under MIN_RESIDUAL), if it was trained on people's answers, or if it gave up: under
        MIN_ATTEMPTED of the points are answered, in images that are not flat.
        """
        untrained = np.array([not each.trained_on_people for each in self.members])
        attempted = self._share_of_points(np.isfinite(self.distances.metres) & ~self._gave_up)
        counts = untrained & (self.residual_size >= MIN_RESIDUAL) & (attempted >= MIN_ATTEMPTED)
        models: Indices = self.models[counts[self.models]]
        if not len(models):
            return models
        return np.extract(~np.tril(correlation_matrix(self.unit_residuals[:, models]) > COPY_R, -1).any(1), models)

    def resampled_families(self, indices: Indices) -> ClusterBootstrap:
        """Bootstrap resamples of the estimators at these indices, in which whole families are drawn together."""
        if (key := indices.tobytes()) not in self._resampled_families:
            rng = generator(self.split_half.seed, "families")
            self._resampled_families[key] = ClusterBootstrap.draw(self.families(indices), rng)
        return self._resampled_families[key]

    def families(self, indices: Indices) -> Indices:
        """Number the families of the estimators at these indices.

        A family is a group of related models, such as the sizes of one network. A model with no stated family is a
        family of its own.
        """
        keys = [(each.family.casefold(), "" if each.family else each.name) for each in self.members]
        return pd.factorize(pd.Series([keys[index] for index in indices], dtype=object))[0]


def _joined(distances: list[Distances]) -> Distances:
    """Several estimators' distances, side by side. Fields that are one array for every estimator stay one array."""
    fields = list(zip(*distances, strict=True))
    distinct = {tuple(map(id, arrays)): arrays for arrays in fields}
    joined = {ids: np.concatenate(arrays, axis=1) for ids, arrays in distinct.items()}
    return Distances(*(joined[tuple(map(id, arrays))] for arrays in fields))


def _no_more_than_any_residual(truth_noise: float, grid: Grid, members: list[Estimator]) -> float:
    """The sensor's error is in every model's residual, so it is no larger than any.

    Copies of the truth are set aside. So are models that declined a point or left an image flat, whose residual would
    be that of the points they chose.
    """
    shapes = [each.distances["aligned"].shape for each in members if each.role == "model"]
    shapes = [each for each in shapes if np.isfinite(each).all() and each.any(-1).all()]
    if not (truth_noise and shapes):
        return truth_noise
    sizes = noise.residual_size(grid, noise.at_true_spread(grid, np.concatenate(shapes, axis=1)))
    return float(sizes[sizes >= MIN_RESIDUAL].min(initial=truth_noise))
