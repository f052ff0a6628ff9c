"""Checks on whether an accurate model's low similarity is only an artefact of its small residual."""

from functools import partial

import numpy as np

from howfar.analysis.measures.conditions import OTHERS
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.stats import noise
from howfar.analysis.stats.correlation import unit_residual
from howfar.analysis.stats.grid import Floats, mean_defined
from howfar.analysis.stats.intervals import Resampled
from howfar.analysis.stats.seeds import generator

MATCHING_SPLITS = 25
SHUFFLED_IMAGES = 300  # a smaller study is shuffled several times over


def shared_amplitude(estimators: Estimators) -> Resampled:
    """How much of people's error pattern each other estimator carries, with 1 for all. Its noise does not bias it."""
    split_half, relative = estimators.split_half, estimators.condition == "aligned"
    terms = partial(noise.amplitude_terms, estimators.grid, estimators.unshrunk[:, OTHERS], relative=relative)
    with_people, between_people = (each[:, 0] for each in terms(split_half.summary.shared_error))
    amplitude = split_half.bootstrap.ratio(with_people, between_people).value
    with_fewer, between_fewer = terms(split_half.summary_without_raters.shared_error)
    return split_half.bootstrap.ratio(with_people, between_people, with_fewer - amplitude * between_fewer)


def noise_control_columns(estimators: Estimators) -> dict[str, Floats]:
    """Columns for scores.csv. People have no amplitude or matched r: they are what those are measured against."""
    split_half, grid = estimators.split_half, estimators.grid
    amplitude = shared_amplitude(estimators)
    has_pattern = np.isfinite(estimators.unit_residuals[:, OTHERS])
    residuals = np.where(has_pattern, grid.linear.residual(estimators.others), np.nan)
    answers = split_half.halves(estimators.condition, MATCHING_SPLITS)
    halves = np.where(np.isfinite(unit_residual(grid.linear, answers)), grid.linear.residual(answers), np.nan)
    rng, shuffles = generator(split_half.seed, "shuffle"), -(-SHUFFLED_IMAGES // len(grid))
    controls = [noise.variance_matched_r(noise.shuffled(grid, residuals, rng), halves) for _ in range(shuffles)]
    for_others = {
        "shared_amplitude": amplitude.value,
        "shared_amplitude_low": amplitude.value - amplitude.margin,
        "shared_amplitude_high": amplitude.value + amplitude.margin,
        "variance_matched": mean_defined(noise.variance_matched_r(residuals, halves)),
        "variance_matched_shuffled": mean_defined(np.concatenate(controls)),
    }
    columns = {name: np.append(np.nan, values) for name, values in for_others.items()}
    return columns | {"residual_size": estimators.residual_size}
