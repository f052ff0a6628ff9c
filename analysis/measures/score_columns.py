"""The tables scores.csv and components.csv. docs/statistics.md defines their columns."""

import numpy as np
import pandas as pd

from howfar.analysis.io.messages import count
from howfar.analysis.measures import intervals
from howfar.analysis.measures.conditions import OTHERS, PEOPLE
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.noise_controls import noise_control_columns
from howfar.analysis.measures.verdicts import curved_q, verdicts
from howfar.analysis.people.screened import People
from howfar.analysis.stats import accuracy, components
from howfar.analysis.stats.components import COEFFICIENTS, COMPONENTS
from howfar.analysis.stats.compression import MIN_POINTS
from howfar.analysis.stats.correlation import partial_r
from howfar.analysis.stats.grid import Floats, Grid, Indices, mean_defined
from howfar.analysis.stats.seeds import generator


def score_table(estimators: Estimators, people: People) -> pd.DataFrame:
    """scores.csv for one condition, with a row for each estimator.

    Each column is declared here, in order, and nowhere else: an export takes its type from its values.
    """
    grid, values = estimators.grid, estimators.values
    similarity, curved = estimators.similarity, estimators.similarity_curved
    consensus = estimators.split_half.consensus[estimators.condition]
    aligned = estimators.condition == "aligned"
    undefined = np.isnan(estimators.similarity_per_image()).sum(0)
    abs_rel, compression, log_scale = (
        intervals.accuracy(estimators.split_half, measure, values, estimators.condition)
        for measure in (accuracy.abs_rel, accuracy.compression, accuracy.log_scale)
    )
    scale = np.exp([log_scale.value, *log_scale.interval])
    data_set, individual_rmse = people.view.stimuli.manifest.data_set, people.individual_rmse(aligned)
    return estimators.table(
        **_columns("rmse{}_m", estimators.rmse.value, *estimators.rmse.positive_interval),
        rmse_common_m=estimators.rmse_common.value if aligned else np.nan,
        rmse_individual_m=[individual_rmse if each.role == "human" else np.nan for each in estimators.members],
        **_columns("abs_rel{}", abs_rel.value, *abs_rel.positive_interval),
        delta1=accuracy.delta1(grid, values).mean(0),
        **_columns("similarity{}", similarity.value, *similarity.correlation_interval),
        similarity_normalised=np.append(np.nan, similarity.value[OTHERS] / estimators.ceiling),
        similarity_full=np.append(
            np.nan, mean_defined(partial_r(grid.linear, estimators.others, estimators.reference))
        ),
        **_columns("similarity_curved{}", curved.value, *curved.correlation_interval),
        similarity_curved_normalised=np.append(np.nan, curved.value[OTHERS] / estimators.ceiling_curved),
        similarity_curved_q=curved_q(estimators),
        beyond_compression=verdicts(estimators),
        similarity_pooled=np.append(consensus.pooled, _pooled_r(grid, estimators.others, estimators.reference)),
        **{f"{name}_r": r for name, r in zip(COMPONENTS, _component_r(estimators).T, strict=True)},
        **_columns("compression{}", compression.value, *compression.interval),
        **_columns("scale{}", *(scale * np.nan if aligned else scale)),
        ordinal_accuracy=mean_defined(accuracy.ordinal_accuracy(grid, values)),
        **noise_control_columns(estimators),
        family=[each.family for each in estimators.members],
        saw_data=[data_set in map(str.upper, each.training_data) for each in estimators.members],
        trained_on_people=[each.trained_on_people for each in estimators.members],
        step=np.array([each.step for each in estimators.members], float),
        role=[each.role for each in estimators.members],
        kind=[each.kind for each in estimators.members],
        simulated=[each.simulated for each in estimators.members],
        images=len(grid) - undefined,
        images_undefined=undefined,
        images_reversed=[each.reversed_images if aligned else 0 for each in estimators.members],
        points_floored=[int(each.aligned.floored.sum()) if aligned else 0 for each in estimators.members],
        note=notes(estimators),
    )


def notes(estimators: Estimators) -> list[str]:
    """For each estimator, why its similarities are undefined in any images."""
    undefined, uncurved = (np.isnan(estimators.similarity_per_image(curved)).sum(0) for curved in (False, True))
    return [_why_undefined(undefined, uncurved, index) for index in range(len(undefined))]


def component_table(estimators: Estimators) -> pd.DataFrame:
    """components.csv for one condition: a row per estimator and component. Empty where positions are unknown."""
    grid, spatial = estimators.grid, estimators.grid.spatial
    if spatial is None:
        blank = estimators.table(component="", r=np.nan, chance_r=np.nan, mean_coefficient=np.nan, error_share=np.nan)
        return blank[:0]
    rng = generator(estimators.split_half.seed, "chance")
    chance = components.chance_r(
        grid, spatial, estimators.reference, estimators.rmse_common.value, estimators.condition == "aligned", rng
    )
    means = components.coefficients(spatial, estimators.values).mean(0)
    r, shares = _component_r(estimators), components.error_shares(grid, spatial, estimators.values)
    tables = [
        estimators.table(
            component=name,
            r=r[:, index],
            chance_r=chance[:, index],
            mean_coefficient=means[:, index] if name in COEFFICIENTS else np.nan,
            error_share=shares[:, index],
        )
        for index, name in enumerate(COMPONENTS)
    ]
    return pd.concat(tables).sort_index(kind="stable")


def _columns(name: str, *value_low_high: Floats) -> dict[str, Floats]:
    return dict(zip(map(name.format, ("", "_low", "_high")), value_low_high, strict=True))


def _component_r(estimators: Estimators) -> Floats:
    if estimators.grid.spatial is None:
        return np.full((len(estimators.members), len(COMPONENTS)), np.nan)
    with_people = components.component_r(estimators.grid.spatial, estimators.others, estimators.reference)
    return np.vstack([estimators.split_half.consensus[estimators.condition].component_r, with_people])


def _pooled_r(grid: Grid, estimates: Floats, reference: Floats) -> Floats:
    def as_one_image(values: Floats) -> Floats:
        return values.swapaxes(0, 1).reshape(1, values.shape[1], grid.truth.size)

    r: Floats = partial_r(Grid(as_one_image(grid.truth)).linear, as_one_image(estimates), as_one_image(reference))[0]
    return r


def _why_undefined(undefined: Indices, uncurved: Indices, index: int) -> str:
    """One estimator's note, from how many images lack each one's `similarity`, and its `similarity_curved`."""
    linear = {
        "in which no split gave two halves that can be compared": undefined[PEOPLE],
        "in which the estimate is constant or a linear function of the truth, so that it has no error pattern": (
            undefined[index] - undefined[PEOPLE]
        ),
    }
    curved = {
        f"with under {MIN_POINTS} points, or answers that are only a curve of the truth": (
            uncurved[PEOPLE] - undefined[PEOPLE]
        ),
        "in which the estimate is only a curve of the truth, so that nothing is left beyond compression": (
            uncurved[index] - max(uncurved[PEOPLE], undefined[index])
        ),
    }
    sentences = []
    for measure, causes in (("Similarity", linear), ("Curved similarity", curved)):
        if reasons := [f"{count(int(images), 'image')} {cause}" for cause, images in causes.items() if images > 0]:
            sentences.append(f"{measure} is undefined in {' and '.join(reasons)}.")
    return " ".join(sentences)
