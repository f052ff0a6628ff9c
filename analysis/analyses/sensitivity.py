"""How much the ranking of the models depends on our choices of analysis, and how reliable the human reference is.

The reference is the average answer at each point, over the people whom screening kept.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from howfar.analysis.analyses.tradeoff import fit_tradeoff
from howfar.analysis.measures.conditions import OTHERS, PEOPLE
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.people.reference import build_reference
from howfar.analysis.people.screening import Screening
from howfar.analysis.stats.averages import Ratings
from howfar.analysis.stats.correlation import partial_r
from howfar.analysis.stats.error_space import spearman_r
from howfar.analysis.stats.grid import Floats, Grid, mean_defined
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study.settings import Averaging
from howfar.analysis.study.stimuli import POINT

DRAWS = 10
# With fewer images than this, raters are drawn several times over to steady the reliability. A pooled study, whose
# points are all treated as one image, always has fewer.
STEADY_IMAGES = 10
RATER_COUNTS = (1, 2, 3, 5, 10, 20, 40)
SENSOR_NOISE = (0.01, 0.02, 0.04)
MAX_GROUP = 50
AS_SCORED = "as scored"
REFERENCES: dict[Averaging, str] = {"mean": "mean answer", "median": "median answer", "scaled": "scaled answers"}


def sensitivity_tables(estimators: Estimators, screening: Screening) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Score the models again under variants of the analysis, such as a median reference or fewer raters.

    Returns two tables. The first has a row for each variant, which says how far the ranking moves. The second has a row
    for each variant and each model or baseline. The score is `similarity_full`: the partial r with the whole reference.
    """
    variants = dict(_variants(estimators, screening))
    scored = variants[AS_SCORED][0, estimators.models]
    rows: list[dict[str, object]] = []
    for name, draws in variants.items():
        mean = mean_defined(draws)
        rows.append(
            {"variant": name, "inverse_u": fit_tradeoff(estimators, "similarity", mean, with_fits=False).inverse_u}
        )
        if len(scored) and np.isfinite(r := draws[:, estimators.models]).all():
            ranks, scored_ranks = (np.argsort(np.argsort(-values, kind="stable")) for values in (r, scored))
            rows[-1] |= {
                "spearman_r": np.mean([spearman_r(draw, scored) for draw in r]),
                "largest_rank_change": np.abs(ranks - scored_ranks).max(1).mean(),
                "mean_change": (r - scored).mean(),
                "best_model": estimators.names[estimators.models[mean[estimators.models].argmax()]],
            }
    columns = ["variant", "spearman_r", "largest_rank_change", "mean_change", "best_model", "inverse_u"]
    per_model = [
        estimators.table(variant=name, similarity_full=mean_defined(draws))[OTHERS] for name, draws in variants.items()
    ]
    return pd.DataFrame(rows).reindex(columns=columns), pd.concat(per_model)


def reliability_table(estimators: Estimators) -> pd.DataFrame:
    """reliability.csv: how well the average errors of two separate groups of k raters agree, as a partial r.

    There is a row for each k, up to MAX_GROUP, for which at least half of the images have 2k raters.
    """
    split_half, rng = estimators.split_half, generator(estimators.split_half.seed, "reliability")
    r = np.full((len(estimators.grid), MAX_GROUP), np.nan)
    rounds = range(math.ceil(STEADY_IMAGES / len(estimators.grid)))
    for image, rated in enumerate(split_half.ratings):
        half, linear, draws = len(rated.raters) // 2, estimators.grid.linear[image : image + 1], []
        for _ in rounds:
            parts = np.hsplit(_orders(len(rated.raters), rng)[:, : 2 * half], 2)
            draws.append(partial_r(linear, *(split_half.by_group_size(rated, part, MAX_GROUP) for part in parts)))
        r[image, :half] = mean_defined(np.concatenate(draws))
    images, sizes = np.isfinite(r).sum(0), np.arange(MAX_GROUP) + 1
    # The sampling error due to raters is known only for the agreement between two halves of all the people. The slope
    # of the Spearman–Brown formula converts it to groups of each size.
    agreement = estimators.similarity[np.array([PEOPLE])]
    times = sizes / (split_half.arrangement.points["raters"].median() / 2)
    slope = times / (1 + (times - 1) * np.clip(agreement.value, 0, 1)) ** 2
    resampled = replace(split_half.over_images.mean(r), raters=agreement.scaled(agreement.value, slope).raters)
    low, high = resampled.correlation_interval
    table = pd.DataFrame({"raters": sizes, "reliability": resampled.value, "images": images, "low": low, "high": high})
    return table[2 * table["images"] >= len(estimators.grid)]


def _variants(estimators: Estimators, screening: Screening) -> Iterator[tuple[str, Floats]]:
    """Yield each variant's name and its similarities, (draws, estimators). Only random variants have several draws."""
    grid, arrangement = estimators.grid, estimators.split_half.arrangement
    rng = generator(estimators.split_half.seed, "sensitivity")

    against = estimators.similarity_to

    def rebuilt(answers: pd.DataFrame, method: Averaging) -> Floats:
        points = build_reference(answers, arrangement.points[POINT], method, described=False).points
        return against(arrangement.arrange(arrangement.points[POINT].merge(points, how="left")["reference_m"]))

    yield AS_SCORED, against(estimators.split_half.values)
    method = estimators.split_half.reference.method
    for fence in screening.possible_fences:
        if fence != screening.fence:
            yield "no fence" if fence == "none" else f"fence {fence}", rebuilt(screening.kept_by(fence), method)
    for other_method, name in REFERENCES.items():
        if other_method != method:
            yield name, rebuilt(screening.kept, other_method)

    counts = [count for count in RATER_COUNTS if count < arrangement.points["raters"].median()]
    fewer = np.stack(
        [_smaller_groups(estimators.split_half, rated, counts, rng) for rated in estimators.split_half.ratings]
    )
    for index, count in enumerate(counts):
        yield f"{count} {'rater' if count == 1 else 'raters'} per image", against(fewer[:, :, index])

    for level in SENSOR_NOISE:
        sensed = (Grid(grid.truth * rng.lognormal(0, level, grid.truth.shape)) for _ in range(DRAWS // 3))
        r = [against(estimators.split_half.values, noisy)[0] for noisy in sensed]
        yield f"{level:.0%} more sensor noise", np.array(r)


def _orders(raters: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permuted(np.tile(np.arange(raters), (DRAWS, 1)), axis=1)


def _smaller_groups(split_half: SplitHalves, rated: Ratings, counts: list[int], rng: np.random.Generator) -> Floats:
    """One image's average answers in random groups of raters, with each size in `counts`: (draws, counts, points).

    Where a point has fewer raters than the size, all of them are averaged.
    """
    averages = split_half.by_group_size(rated, _orders(len(rated.raters), rng), max(RATER_COUNTS))
    last = np.minimum(np.array(counts, int)[:, None], np.isfinite(rated.answers).sum(0)) - 1
    return np.take_along_axis(averages, last[None], axis=1)
