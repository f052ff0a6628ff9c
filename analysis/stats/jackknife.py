"""The jackknife: leave out one part of the data at a time, and see how far an estimate moves.

The parts are scenes, or groups of raters. Frames of one scene are not separate evidence, so they leave together.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from howfar.analysis.stats.grid import Flags, Floats, Indices, divide, mean_defined
from howfar.analysis.stats.intervals import MIN_SCENES, RaterEffects, Resampled


@dataclass(frozen=True)
class SceneJackknife:
    """Leaves out each scene in turn. `scene` numbers, from 0, each image's scene, or each point's in a pooled study."""

    scene: Indices

    def mean(self, per_image: Floats, without_raters: Floats | None = None) -> Resampled:
        """The plain mean over the images where a value is defined."""
        return self.ratio(per_image, np.where(np.isfinite(per_image), 1.0, np.nan), without_raters)

    def ratio(self, numerators: Floats, denominators: Floats, without_raters: Floats | None = None) -> Resampled:
        """One sum over images divided by another. Both are (images, estimators), and undefined in the same cells.

        `without_raters` is (images, groups, estimators). It holds numerator − ratio × denominator without each group
        of raters, give or take what is the same for all groups.
        """
        above, below, defined = (
            self._totals(np.where(np.isfinite(each), each, 0))
            for each in (numerators, denominators, np.isfinite(numerators) * 1.0)
        )
        value, scenes = divide(above.sum(0), below.sum(0)), (defined > 0).sum(0).astype(np.float64)
        without_each = divide(above.sum(0) - above, below.sum(0) - below)
        effects = (without_each - value) * np.sqrt(divide(scenes - 1, scenes))
        raters = None
        if without_raters is not None:
            raters = self.rater_effects(without_raters).combined(lambda sums: np.nan_to_num(divide(sums, below.sum(0))))
        # Scenes of unequal sizes are worth fewer equal ones (Kish, 1965).
        worth = divide(defined.sum(0) ** 2, (defined**2).sum(0))
        return Resampled(value, effects, np.fmin(np.fmax(worth, MIN_SCENES), scenes), raters)

    def pooled(self, value: Floats, at: Callable[[Flags], Floats]) -> Resampled:
        """A pooled study's statistic, `value`. `at` computes it again from a mask of the points to keep.

        A few far points can carry a pooled statistic, which makes its variance unsteady. So the scenes count as fewer
        than they are when the kurtosis of their effects is high.
        """
        scenes = int(self.scene.max()) + 1
        without_each = [at(self.scene != scene) for scene in range(scenes)] if scenes > 1 else [value]
        effects = np.where(np.isfinite(value), jackknifed(np.array(without_each)), np.nan)
        kurtosis = divide(mean_defined(effects**4), mean_defined(effects**2) ** 2)
        steady = np.nan_to_num(1 + divide(2.0 * scenes, kurtosis - 1), nan=scenes)
        return Resampled(value, effects, np.fmin(np.fmax(steady, MIN_SCENES), scenes))

    def rater_effects(self, without_raters: Floats) -> RaterEffects:
        """How far each group of raters moves a sum over images.

        `without_raters` is what each image adds to each estimate without each group, (images, groups, estimators).
        """
        by_scene = self._totals(jackknifed(without_raters, axis=1))
        scenes, groups, estimators = by_scene.shape
        apart = by_scene.reshape(scenes * groups, estimators)
        variances, directions = np.linalg.eigh(apart.T @ apart)  # far fewer rows, with the same sums of products
        return RaterEffects(by_scene.sum(0), np.sqrt(np.maximum(variances, 0))[:, None] * directions.T, groups)

    def _totals(self, per_image: Floats) -> Floats:
        summing = csr_array((np.ones(images := len(self.scene)), (self.scene, np.arange(images))))
        totals = np.asarray(summing @ per_image.reshape(images, -1))
        return totals.reshape(summing.shape[0], *per_image.shape[1:])


def jackknifed(left_out: Floats, axis: int = 0) -> Floats:
    """From a statistic without each group in turn, deviations whose sum of squares is its variance."""
    mean = left_out.mean(axis, keepdims=True)
    deviations: Floats = left_out - mean
    if not np.isfinite(mean).all():
        deviations = np.nan_to_num(left_out - np.expand_dims(mean_defined(left_out, axis), axis), copy=False)
    deviations *= np.sqrt(1 - 1 / left_out.shape[axis])
    return deviations
