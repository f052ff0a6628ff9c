"""The tables scores.csv and components.csv. docs/statistics.md defines their columns."""

import numpy as np
import pandas as pd

from howfar.analysis.messages import count
from howfar.analysis.scoring.artefacts import artefact_columns
from howfar.analysis.scoring.field import Field
from howfar.analysis.seeds import generator
from howfar.analysis.stats import accuracy, components
from howfar.analysis.stats.components import COEFFICIENTS, COMPONENTS
from howfar.analysis.stats.correlation import partial_r
from howfar.analysis.stats.grid import Floats, Grid, mean_defined


def score_table(field: Field) -> pd.DataFrame:
    grid, values, similarity = field.grid, field.values, field.similarity
    consensus = field.crowd.consensus[field.condition]
    aligned = field.condition == "aligned"
    undefined = np.isnan(field.crowd.similarity_per_image(field.others, field.condition)).sum(0)
    return field.table(
        rmse_m=field.rmse.value,
        rmse_low_m=np.maximum(field.rmse.value - field.rmse.margin, 0),
        rmse_high_m=field.rmse.value + field.rmse.margin,
        rmse_common_m=field.comparable_rmse if aligned else np.nan,
        abs_rel=accuracy.abs_rel(grid, values).mean(0),
        delta1=accuracy.delta1(grid, values).mean(0),
        similarity=similarity.value,
        similarity_low=np.maximum(similarity.value - similarity.margin, -1),
        similarity_high=np.minimum(similarity.value + similarity.margin, 1),
        similarity_normalised=np.append(np.nan, similarity.value[1:] / field.ceiling),
        similarity_full=np.append(np.nan, mean_defined(partial_r(grid.linear, field.others, field.reference))),
        similarity_curved=np.append(
            consensus.curved, mean_defined(partial_r(grid.curved, field.others, field.reference))
        ),
        similarity_pooled=np.append(consensus.pooled, _pooled_r(grid, field.others, field.reference)),
        **{f"{name}_r": r for name, r in zip(COMPONENTS, _component_r(field).T, strict=True)},
        compression=mean_defined(accuracy.compression(grid, values)),
        ordinal_accuracy=mean_defined(accuracy.ordinal_accuracy(grid, values)),
        **artefact_columns(field),
        family=[each.family for each in field.estimates],
        role=[each.role for each in field.estimates],
        kind=[each.kind for each in field.estimates],
        simulated=[each.simulated for each in field.estimates],
        images=len(grid) - undefined,
        images_undefined=undefined,
        images_reversed=[each.reversed_images if aligned else 0 for each in field.estimates],
        points_floored=[int(each.aligned.floored.sum()) if aligned else 0 for each in field.estimates],
        note=[_why_undefined(int(images), int(undefined[0])) for images in undefined],
    )


def component_table(field: Field) -> pd.DataFrame:
    """A row per estimator and component. Empty where the points' positions are unknown."""
    grid, spatial = field.grid, field.grid.spatial
    if spatial is None:
        return field.table(component="", r=np.nan, chance_r=np.nan, mean_coefficient=np.nan, error_share=np.nan)[:0]
    rng = generator(field.crowd.seed, "chance")
    chance = components.chance_r(
        grid, spatial, field.reference, field.comparable_rmse, field.condition == "aligned", rng
    )
    means = components.coefficients(spatial, field.values).mean(0)
    r, shares = _component_r(field), components.error_shares(grid, spatial, field.values)
    tables = [
        field.table(
            component=name,
            r=r[:, index],
            chance_r=chance[:, index],
            mean_coefficient=means[:, index] if name in COEFFICIENTS else np.nan,
            error_share=shares[:, index],
        )
        for index, name in enumerate(COMPONENTS)
    ]
    return pd.concat(tables).sort_index(kind="stable")


def _component_r(field: Field) -> Floats:
    if field.grid.spatial is None:
        return np.full((len(field.estimates), len(COMPONENTS)), np.nan)
    with_people = components.component_r(field.grid.spatial, field.others, field.reference)
    return np.vstack([field.crowd.consensus[field.condition].component_r, with_people])


def _pooled_r(grid: Grid, estimates: Floats, reference: Floats) -> Floats:
    def as_one_image(values: Floats) -> Floats:
        return values.swapaxes(0, 1).reshape(1, values.shape[1], grid.truth.size)

    r: Floats = partial_r(Grid(as_one_image(grid.truth)).linear, as_one_image(estimates), as_one_image(reference))[0]
    return r


def _why_undefined(images: int, for_people: int) -> str:
    reasons = []
    if for_people:
        reasons.append(f"{count(for_people, 'image')} in which no split gave two halves that can be compared")
    if images > for_people:
        reasons.append(
            f"{count(images - for_people, 'image')} in which the estimate is constant or a linear function of the "
            "truth, so that it has no error pattern"
        )
    return f"Similarity is undefined in {' and '.join(reasons)}." if reasons else ""
