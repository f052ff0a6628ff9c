"""How much the ranking owes to our choices, and how reliable the reference is."""

from collections.abc import Iterator
from typing import get_args

import numpy as np
import pandas as pd

from howfar.analysis.humans.screening import Screening, threshold_for
from howfar.analysis.scoring.field import Field
from howfar.analysis.scoring.tradeoff import judge
from howfar.analysis.seeds import generator
from howfar.analysis.settings import Fence
from howfar.analysis.stats.alignment import align
from howfar.analysis.stats.correlation import partial_r, unit_residual
from howfar.analysis.stats.error_space import spearman_r
from howfar.analysis.stats.grid import Floats, Grid, mean_defined
from howfar.analysis.stats.halves import means_by_group_size
from howfar.analysis.stimuli import POINT

DRAWS = 10
RATER_COUNTS = (1, 2, 3, 5, 10, 20, 40)
SENSOR_NOISE = (0.01, 0.02, 0.04)
MAX_GROUP = 50
AS_SCORED = "as scored"


def sensitivity_tables(field: Field, screening: Screening) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per variant of the analysis, and a row per variant and estimator. The measure is `similarity_full`."""
    variants = dict(_variants(field, screening))
    scored = variants[AS_SCORED][0, field.models]
    rows: list[dict[str, object]] = []
    for name, draws in variants.items():
        mean = mean_defined(draws)
        rows.append({"variant": name, "inverse_u": judge(field, name, mean, with_fits=False).inverse_u})
        if len(scored) and np.isfinite(r := draws[:, field.models]).all():
            ranks, scored_ranks = (np.argsort(np.argsort(-values, kind="stable")) for values in (r, scored))
            rows[-1] |= {
                "spearman_r": np.mean([spearman_r(draw, scored) for draw in r]),
                "largest_rank_change": np.abs(ranks - scored_ranks).max(1).mean(),
                "mean_change": (r - scored).mean(),
                "best_model": field.names[field.models[mean[field.models].argmax()]],
            }
    columns = ["variant", "spearman_r", "largest_rank_change", "mean_change", "best_model", "inverse_u"]
    per_model = [field.table(variant=name, similarity_full=mean_defined(draws))[1:] for name, draws in variants.items()]
    return pd.DataFrame(rows).reindex(columns=columns), pd.concat(per_model)


def reliability_table(field: Field) -> pd.DataFrame:
    """The partial r between two separate groups of k raters, for every k that at least half of the images allow."""
    crowd, rng = field.crowd, generator(field.crowd.seed, "reliability")
    r = np.full((len(field.grid), MAX_GROUP), np.nan)
    for image, rated in enumerate(crowd.ratings):
        grid, half = field.grid[image : image + 1], len(rated.raters) // 2
        answers = rated.answers[_orders(len(rated.raters), rng)]
        groups = (means_by_group_size(part)[:, :MAX_GROUP] for part in (answers[:, :half], answers[:, half : 2 * half]))
        r[image, :half] = mean_defined(partial_r(grid.linear, *groups))
    images = np.isfinite(r).sum(0)
    resampled = crowd.bootstrap.mean(r)
    table = pd.DataFrame({"raters": np.arange(MAX_GROUP) + 1, "reliability": resampled.value, "images": images})
    table = table.assign(low=resampled.value - resampled.margin, high=resampled.value + resampled.margin)
    return table[2 * table["images"] >= len(field.grid)]


def _variants(field: Field, screening: Screening) -> Iterator[tuple[str, Floats]]:
    """Each variant's similarity, (draws, estimators)."""
    grid, arrangement, rng = field.grid, field.crowd.arrangement, generator(field.crowd.seed, "sensitivity")

    def against(references: Floats) -> Floats:
        units = unit_residual(grid.linear, align(grid, references).values)
        return mean_defined(units @ field.unit_residuals.swapaxes(1, 2))

    yield AS_SCORED, against(field.reference)
    agreement, fence = screening.participants.set_index("participant")["agreement"], screening.fence
    kept = {
        f"fence {other}": agreement >= threshold_for(agreement, other) for other in get_args(Fence) if other != fence
    }
    for name, keeps in (kept | {"no fence": agreement.notna()}).items() if fence else ():
        answers = screening.usable[screening.usable["participant"].isin(keeps.index[keeps])]
        means = arrangement.points.join(answers.groupby(POINT)["distance_m"].mean(), on=POINT)["distance_m"]
        yield name, against(arrangement.arrange(means))
    yield "median answer", against(arrangement.arrange(arrangement.points["median_m"]))

    counts = [count for count in RATER_COUNTS if count < arrangement.points["raters"].median()]
    fewer = np.stack([_smaller_groups(rated.answers, counts, rng) for rated in field.crowd.ratings])
    for index, count in enumerate(counts):
        yield f"{count} {'rater' if count == 1 else 'raters'} per image", against(fewer[:, :, index])

    for level in SENSOR_NOISE:
        sensed = (Grid(grid.truth * rng.lognormal(0, level, grid.truth.shape)) for _ in range(DRAWS // 3))
        r = [mean_defined(partial_r(noisy.linear, field.values, field.reference)) for noisy in sensed]
        yield f"{level:.0%} more sensor noise", np.array(r)


def _orders(raters: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permuted(np.tile(np.arange(raters), (DRAWS, 1)), axis=1)


def _smaller_groups(answers: Floats, counts: list[int], rng: np.random.Generator) -> Floats:
    """(draws, counts, points). A point with fewer raters than the count keeps all of its own."""
    means = means_by_group_size(answers[_orders(len(answers), rng)])
    last = np.minimum(np.array(counts, int)[:, None], np.isfinite(answers).sum(0)) - 1
    return np.take_along_axis(means, last[None], axis=1)
