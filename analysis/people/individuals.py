"""Measures of each individual: their answers compared with other people's, the truth, and their own repeats."""

import numpy as np
import pandas as pd

from howfar.analysis.people.answers import KEY
from howfar.analysis.stats.correlation import ROUNDING
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.study.stimuli import POINT

MIN_ANSWERS = 5  # the fewest from which a correlation or a line is worked out


def against_others(usable: pd.DataFrame) -> pd.DataFrame:
    """Compare each person's answers with the median of the other people's, at the points that others judged too.

    `agreement` is the Pearson r, `scale` the median ratio of their answer to the others', and `compared` the number of
    those points.
    """
    own, person = usable["distance_m"].to_numpy(), usable["participant"]
    others = median_of_others(usable.groupby(POINT).ngroup().to_numpy(), own)
    pairs = pd.DataFrame({"x": others, "y": own}, index=person).dropna()
    fits = _fit_lines(pairs)
    log_ratio = np.log(pairs["y"] / pairs["x"]).groupby("participant").median()
    return pd.DataFrame({"agreement": fits["r"], "scale": np.exp(log_ratio), "compared": fits["size"]})


def against_truth(usable: pd.DataFrame, points: pd.DataFrame, pooled: bool) -> pd.DataFrame:
    """Each person's accuracy, measured in the same way as that of the average answer.

    `compression` is the slope of log answer on log truth. `rmse_m` is the RMSE after the answers are aligned to the
    truth by a scale and a shift, and `rmse_absolute_m` that of the answers as given. Both are worked out for each image
    and then averaged, unless the study is `pooled`, which means scored as one image.
    """
    rows = usable.merge(points[[*POINT, "truth_m"]]).set_index("participant")
    compression = _fit_lines(rows.assign(x=np.log(rows["truth_m"]), y=np.log(rows["distance_m"])))["slope"]
    rows = rows if pooled else rows.set_index("image", append=True)
    aligned = _fit_lines(rows.assign(x=rows["distance_m"], y=rows["truth_m"]))["rmse"]
    absolute = ((rows["distance_m"] - rows["truth_m"]) ** 2).groupby(rows.index.names).mean() ** 0.5
    errors = pd.DataFrame({"rmse_m": aligned, "rmse_absolute_m": absolute}).groupby("participant").mean()
    return errors.assign(compression=compression)[["compression", "rmse_m", "rmse_absolute_m"]]


def retest_r(answers: pd.DataFrame) -> "pd.Series[float]":
    """Each person's test–retest correlation: their first answers with their last, at points that they judged again."""
    repeated = answers[answers.duplicated(KEY, keep=False)].groupby(KEY)["distance_m"]
    return _fit_lines(pd.DataFrame({"x": repeated.first(), "y": repeated.last()}).reset_index(POINT, drop=True))["r"]


def median_of_others(group: Indices, values: Floats) -> Floats:
    """For each value, the median of the rest of its group; NaN where it is alone."""
    by_value = np.argsort(values)
    order = by_value[np.argsort(group[by_value].astype(np.min_scalar_type(group.max(initial=0))), kind="stable")]
    ordered, sizes = np.append(values[order], np.nan), np.bincount(group)
    start, others = (np.cumsum(sizes) - sizes)[group], sizes[group] - 1
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - start[order]
    # The two middle ranks among the others, stepping over the value's own rank.
    low, high = (ordered[start + middle + (middle >= rank)] for middle in ((others - 1) // 2, others // 2))
    return np.where(others > 0, (low + high) / 2, np.nan)


def _fit_lines(pairs: pd.DataFrame) -> pd.DataFrame:
    """Fit a line of column y on column x for each value of the index. Returns its r, slope, residual RMSE and size."""
    groups = pairs.groupby(pairs.index.names)
    group, sizes = groups.ngroup().to_numpy(), groups.size()
    size, raw_x, raw_y = sizes.to_numpy(), pairs["x"].to_numpy(), pairs["y"].to_numpy()
    x, y = (each - (np.bincount(group, each) / size)[group] for each in (raw_x, raw_y))
    xx, xy, yy, raw_xx, raw_yy = (np.bincount(group, each) for each in (x * x, x * y, y * y, raw_x**2, raw_y**2))
    x_spread, y_spread = (np.where(own > ROUNDING**2 * raw, own, np.nan) for own, raw in ((xx, raw_xx), (yy, raw_yy)))
    slope = xy / x_spread
    left = np.maximum(yy - np.nan_to_num(slope) * xy, 0)
    fits = np.where(size >= MIN_ANSWERS, [xy / np.sqrt(x_spread * y_spread), slope, np.sqrt(left / size)], np.nan)
    return pd.DataFrame(fits.T, sizes.index, ["r", "slope", "rmse"]).assign(size=size)
