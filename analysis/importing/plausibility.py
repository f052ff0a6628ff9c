"""Refusing a table of answers that seems to use another unit, pixel origin or set of points than howfar assumes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from howfar.analysis.io.messages import UserError
from howfar.analysis.io.units import metres_in_heading
from howfar.analysis.io.user_tables import Table
from howfar.analysis.stats.correlation import pearson_r
from howfar.analysis.study.stimuli import has_positions, is_pooled, row_of

FAR_OUT = 10  # people are rarely wrong by this factor, but answers in centimetres or millimetres are
LIKE_FEET = 2.5
MIN_POINTS = 20  # for the checks that are statistical
CORNER = 0.45
OVERRULE = "If the table is right as it is, give --as-given."


def typical_ratio(table: Table, points: pd.DataFrame, renamed: Mapping[str, str]) -> float:
    """The median of answer / truth. Refuses a ratio that suggests a wrong unit, unless --unit or a column names it."""
    ratio = float((table.rows["distance_m"] / points["truth_m"].to_numpy()[row_of(points, table.rows)]).median())
    most = FAR_OUT if metres_in_heading(renamed.get("distance_m", "distance_m")) else LIKE_FEET
    if "unit" not in table.rows and (ratio > most or ratio < 1 / FAR_OUT):
        raise UserError(
            f"{table.path}: the typical answer is {ratio:.3g} times the true distance in metres. Say what they are in, "
            f"as with --unit {'ft' if 1 < ratio < FAR_OUT else 'cm'} (or --unit m, if they are metres after all)."
        )
    return ratio


def require_truth_in_metres(table: Table, ratio: float, renamed: Mapping[str, str]) -> None:
    """Refuse true distances whose heading names no unit, and which are far larger than the answers."""
    if ratio < 1 / LIKE_FEET and not metres_in_heading(theirs := renamed.get("truth_m", "truth_m")):
        raise UserError(
            f"{table.path}: the typical answer is {ratio:.2g} times the true distance, so {theirs} may not be in "
            f"metres. --unit is for the answers alone: name its unit, as in '{theirs} (ft)' or '(m)'. {OVERRULE}"
        )


def require_pixels_from_top_left(table: Table, points: pd.DataFrame) -> None:
    """Refuse positions that fill only a corner of their pictures, or put the farther points lower down."""
    if len(points) < MIN_POINTS or not has_positions(points):
        return
    advice = f"x and y must be pixels from the top left of the picture, and width and height its own size. {OVERRULE}"
    across, down = points["x"] / points["width"], points["y"] / points["height"]
    if max(across.max(), down.max()) < CORNER:
        raise UserError(f"{table.path}: all the points lie in the top left corner of their pictures. {advice}")
    r = pearson_r(*(_within_images(each, points) for each in (down, np.log(points["truth_m"]))))
    if r > max(0.2, 2.5 / np.sqrt(len(points))):
        raise UserError(f"{table.path}: the farther points lie lower down, so y seems to run upwards. {advice}")


def require_these_points(table: Table, points: pd.DataFrame) -> None:
    """Refuse answers that agree with each other but not with the true distances.

    These people probably judged other points, whose ids only happen to match the study's.
    """
    rows = table.rows[table.rows["distance_m"] > 0]
    half = pd.factorize(rows["participant"])[0] % 2
    logs = np.log(rows["distance_m"]).groupby([row_of(points, rows), half]).median().unstack().dropna()
    if logs.shape[1] < 2 or len(logs) < MIN_POINTS:
        return
    judged = points.iloc[logs.index].reset_index(drop=True)
    first, second, truth = (_within_images(each, judged) for each in (logs[0], logs[1], np.log(judged["truth_m"])))
    if pearson_r(first, second) > 0.5 and pearson_r(first + second, truth) < 0.25:
        raise UserError(
            f"{table.path}: these people agree with each other, but not with the true distances, so they may have "
            "judged other points than the study's. Prepare it with --points, or map the table's truth_m, x and y. "
            + OVERRULE
        )


def _within_images(values: "pd.Series[float]", points: pd.DataFrame) -> np.ndarray:
    """Subtract each image's mean from its values. A pooled study, which is scored as one image, is left as it is."""
    own = pd.Series(np.asarray(values, float))
    return (
        own.to_numpy()
        if is_pooled(points)
        else (own - own.groupby(points["image"].to_numpy()).transform("mean")).to_numpy()
    )
