"""The tables scores.csv and components.csv. docs/statistics.md defines their columns."""

from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.io.messages import count
from howfar.analysis.measures.accuracies import ABS_REL, COMPRESSION, RMSE, SCALE, Accuracy
from howfar.analysis.measures.conditions import OTHERS, PEOPLE
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.likeness import Likeness
from howfar.analysis.measures.noise_controls import noise_control_columns
from howfar.analysis.measures.similarities import SIMILARITY, STRICTER, Similarity, StricterSimilarity
from howfar.analysis.people.screened import People
from howfar.analysis.stats import accuracy, components
from howfar.analysis.stats.components import COEFFICIENTS, COMPONENTS
from howfar.analysis.stats.correlation import partial_r, unit_residual
from howfar.analysis.stats.grid import Floats, Grid, Indices, mean_defined
from howfar.analysis.stats.seeds import generator


def score_table(estimators: Estimators, people: People) -> pd.DataFrame:
    """scores.csv for one condition: people, then models from the most human-like down, then baselines.

    The columns are written in the order of the arguments below. A benchmark export infers each column's type from its
    values.
    """
    grid = estimators.grid
    consensus = estimators.split_half.consensus[estimators.condition]
    aligned = estimators.condition == "aligned"
    plain = estimators.likeness[SIMILARITY]
    data_set, individual_rmse = people.view.stimuli.manifest.data_set, people.individual_rmse(aligned)
    table = estimators.table(
        **_with_interval(RMSE.column, *RMSE.value_and_interval(estimators.rmse)),
        **_with_interval("rmse_common{}_m", *RMSE.value_and_interval(estimators.rmse_common)),
        rmse_individual_m=[individual_rmse if each.role == "human" else np.nan for each in estimators.members],
        **_accuracy(estimators, ABS_REL),
        **{name: values for name, values in estimators.standard().items() if name not in ("rmse_m", "abs_rel")},
        coverage=estimators.coverage,
        **_similarity(estimators, SIMILARITY),
        similarity_full=np.append(np.nan, estimators.similarity_to(estimators.split_half.values)[0, OTHERS]),
        **_stricter(estimators),
        similarity_pooled=np.append(consensus.pooled, _pooled_r(grid, estimators.others, estimators.reference)),
        **{f"{name}_r": r for name, r in zip(COMPONENTS, _component_r(estimators).T, strict=True)},
        **_accuracy(estimators, COMPRESSION),
        **{name: np.nan if aligned else column for name, column in _accuracy(estimators, SCALE).items()},
        ordinal_accuracy=_ordinal_accuracy(estimators),
        **noise_control_columns(estimators),
        family=[each.family for each in estimators.members],
        saw_data=[data_set in map(str.upper, each.training_data) for each in estimators.members],
        trained_on_people=[each.trained_on_people for each in estimators.members],
        step=np.array([each.step for each in estimators.members], float),
        role=[each.role for each in estimators.members],
        kind=[each.kind for each in estimators.members],
        simulated=[each.simulated for each in estimators.members],
        images=np.isfinite(plain.per_image).sum(0),
        images_undefined=_without_pattern(plain),
        images_reversed=[each.reversed_images for each in estimators.members],
        points_floored=[each.floored_points if aligned else 0 for each in estimators.members],
        note=notes(estimators),
    )
    return _in_rank_order(table, estimators)


def ranking_table(estimators: Estimators) -> pd.DataFrame:
    """The main columns of `score_table`, by model. They take a small part of its time."""
    low, high = estimators.similarity.correlation_interval
    stricter = _stricter(estimators)
    table = estimators.table(
        kind=[each.kind for each in estimators.members],
        family=[each.family for each in estimators.members],
        **{"similarity": estimators.similarity.value, "similarity_low": low, "similarity_high": high},
        **{name: estimators.per_image(name).mean(0) for name in ("rmse_m", "abs_rel", "delta1")},
        rmse_common_m=estimators.rmse_common.value,
        coverage=estimators.coverage,
        images_reversed=[each.reversed_images for each in estimators.members],
        **{name: stricter[name] for each in STRICTER for name in (each.name, each.verdict)},
        simulated=[each.simulated for each in estimators.members],
        trained_on_people=[each.trained_on_people for each in estimators.members],
    )
    return _in_rank_order(table, estimators).drop(columns="condition").set_index("model")


def _in_rank_order(table: pd.DataFrame, estimators: Estimators) -> pd.DataFrame:
    role = [("human", "model", "baseline").index(each.role) for each in estimators.members]
    return table.iloc[np.lexsort((-estimators.similarity.value, np.array(role)))]


def corrected_test(
    estimators: Estimators, similarity: StricterSimilarity, rivals_p: Floats | None = None
) -> dict[str, Any]:
    """The only columns that depend on how many models were tested. `rivals_p` is as for `Likeness.q`."""
    likeness = estimators.likeness[similarity]
    return {f"{similarity.name}_q": likeness.q(rivals_p), similarity.verdict: likeness.verdicts(rivals_p)}


def notes(estimators: Estimators) -> list[str]:
    """For each estimator, a note on why its similarities are undefined in some images. It is usually empty."""
    undefined = {each: _without_pattern(likeness) for each, likeness in estimators.likeness.items()}
    return [_why_undefined(undefined, *each) for each in enumerate(np.isfinite(estimators.similarity.value).tolist())]


def component_table(estimators: Estimators) -> pd.DataFrame:
    """components.csv for one condition, with a row for each estimator and each component of its error.

    The components are scale, shift, two shears and the residual. The table is empty if the points' positions in the
    pictures are unknown.
    """
    grid, spatial = estimators.grid, estimators.grid.spatial
    if spatial is None:
        numbers = dict.fromkeys(["r", "chance_r", "mean_coefficient", "error_share", "rmse_m"], np.nan)
        return estimators.table(component="", **numbers)[:0]
    rng = generator(estimators.split_half.seed, "chance")
    chance = components.chance_r(
        grid, spatial, estimators.reference, estimators.rmse_common.value, estimators.condition == "aligned", rng
    )
    means = components.coefficients(spatial, estimators.values).mean(0)
    r, shares = _component_r(estimators), components.error_shares(grid, spatial, estimators.values)
    sizes = components.component_rmse(grid, spatial, estimators.distances.common)  # the values of `rmse_common_m`
    tables = [
        estimators.table(
            component=name,
            r=r[:, index],
            chance_r=chance[:, index],
            mean_coefficient=means[:, index] if name in COEFFICIENTS else np.nan,
            error_share=shares[:, index],
            rmse_m=sizes[:, index],
        )
        for index, name in enumerate(COMPONENTS)
    ]
    return pd.concat(tables).sort_index(kind="stable")


def _without_pattern(likeness: Likeness) -> Indices:
    """For each estimator, the number of images in which people, or else the estimator itself, have no error pattern."""
    people = np.isnan(likeness.per_image[:, [PEOPLE]])
    images: Indices = np.hstack([people, people | ~likeness.has_pattern]).sum(0)
    return images


def _with_interval(name: str, *value_low_high: Floats) -> dict[str, Any]:
    return dict(zip(map(name.format, ("", "_low", "_high")), value_low_high, strict=True))


def _accuracy(estimators: Estimators, measure: Accuracy) -> dict[str, Any]:
    return _with_interval(measure.column, *measure.value_and_interval(estimators.accuracy(measure)))


def _similarity(estimators: Estimators, similarity: Similarity) -> dict[str, Any]:
    likeness = estimators.likeness[similarity]
    columns = _with_interval(similarity.name + "{}", likeness.scores.value, *likeness.scores.correlation_interval)
    return columns | {f"{similarity.name}_normalised": likeness.normalised}


def _stricter(estimators: Estimators) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for similarity in STRICTER:
        likeness = estimators.likeness[similarity]
        columns |= _similarity(estimators, similarity)
        columns |= {f"{similarity.name}_floor": likeness.floor, **corrected_test(estimators, similarity)}
    return columns


def _ordinal_accuracy(estimators: Estimators) -> Floats:
    """The order of the values as they were given. A relative model's is one of depth, even in a study of range."""
    given = np.concatenate([each.given for each in estimators.members], axis=1)
    relative = estimators.is_model & [each.kind != "metric" for each in estimators.members]
    arrangement, order = (
        estimators.split_half.arrangement,
        mean_defined(accuracy.ordinal_accuracy(estimators.grid, given)),
    )
    if arrangement.distance == "depth":
        return order
    return np.where(relative, mean_defined(accuracy.ordinal_accuracy(arrangement.depths, given)), order)


def _component_r(estimators: Estimators) -> Floats:
    if estimators.grid.spatial is None:
        return np.full((len(estimators.members), len(COMPONENTS)), np.nan)
    with_people = components.component_r(estimators.grid.spatial, estimators.others, estimators.reference)
    return np.vstack([estimators.split_half.consensus[estimators.condition].component_r, with_people])


def _pooled_r(grid: Grid, estimates: Floats, reference: Floats) -> Floats:
    """One partial r over all points. An image without a pattern counts as 0, as in a mean over images."""

    def as_one_image(values: Floats) -> Floats:
        return values.swapaxes(0, 1).reshape(1, values.shape[1], grid.truth.size)

    has_pattern = np.isfinite(unit_residual(grid.linear, estimates))
    patterned = as_one_image(np.where(has_pattern, estimates, grid.truth))
    r: Floats = partial_r(Grid(as_one_image(grid.truth)).linear, patterned, as_one_image(reference))[0]
    r *= np.sqrt(has_pattern[..., 0].mean(0))  # the r itself has already shrunk by the other square root
    return r


def _why_undefined(undefined: dict[Similarity, Indices], index: int, scored: bool) -> str:
    """One estimator's note. `undefined` counts the images without a score, by similarity and estimator."""
    plain = undefined[SIMILARITY]
    causes = {
        SIMILARITY: {
            "in which no split gave two halves that can be compared": plain[PEOPLE],
            "in which the estimate is constant, a linear function of the truth, or mostly declined": (
                plain[index] - plain[PEOPLE]
            ),
        }
    }
    for each in STRICTER:
        own = undefined[each]
        causes[each] = {
            f"with {each.lacking}, or answers that are only {each.nothing_but}": own[PEOPLE] - plain[PEOPLE],
            f"in which the estimate is only {each.nothing_but}, so that nothing is left beyond {each.beyond}": (
                own[index] - max(own[PEOPLE], plain[index])
            ),
        }
    sentences = []
    for similarity, images_by_cause in causes.items():
        reasons = [f"{count(int(images), 'image')} {cause}" for cause, images in images_by_cause.items() if images > 0]
        if reasons:
            sentences.append(f"{similarity.label.capitalize()} is undefined in {' and '.join(reasons)}.")
    if scored and any(own[index] > own[PEOPLE] for own in undefined.values()):
        sentences.append("An image in which the estimate has no pattern counts as 0.")
    return " ".join(sentences)
