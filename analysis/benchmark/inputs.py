"""The forms in which Python can hand over a model: its values, its maps, its files, or the model itself."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.datasets.images import read_picture
from howfar.analysis.io.csv import unescaped
from howfar.analysis.io.messages import UserError, count, first_few
from howfar.analysis.models.absent_rows import require_matching_rows
from howfar.analysis.models.adapters.keywords import INTRINSICS, asked_for, keywords
from howfar.analysis.models.adapters.points import takes_points
from howfar.analysis.models.borrowing import is_module, keeping_random_state
from howfar.analysis.models.checks import Options, checked, sample_maps
from howfar.analysis.models.importing import read_predictions
from howfar.analysis.models.places import Readings
from howfar.analysis.models.predictions import ANCHORS, Prediction
from howfar.analysis.models.runner import cameras_of, evaluate
from howfar.analysis.stats.grid import Floats
from howfar.analysis.study import View
from howfar.analysis.study.stimuli import POINT, row_of

UNNAMED = "my model"


def require_kind(given: Any, options: Options) -> None:
    """Refuse to guess what a model's values are. Only a file can say so itself."""
    if options.kind is None and not isinstance(given, str | PathLike):
        raise UserError('Give kind="metric" (metres), "depth" (larger is farther) or "disparity" (larger is nearer).')


def as_prediction(view: View, given: Any, options: Options, **running: Any) -> Prediction:
    """Turn a model, in any form that `Benchmark.score` takes, into checked values at the view's points.

    `running` has the options for a torch module, such as `device` and `batch_size`.
    """
    name, kind = options.model or UNNAMED, options.kind
    if isinstance(given, type):
        raise UserError(f"{given.__name__} is a class. Give the model that it makes, as in {given.__name__}().")
    if running and not is_module(given):
        raise TypeError(f"{first_few(running)} can be given only with a torch module")
    if isinstance(given, str | PathLike):
        if not (path := Path(given).expanduser()).exists():
            raise UserError(f"There is no file or folder {path}. To run a model by its name, use `howfar predict`.")
        found = read_predictions(view, path, options)
        if len(found) > 1:
            raise UserError(f"{given} holds {first_few(each.model for each in found)}. Choose one with name=.")
        return found[0]
    assert kind, "require_kind comes first"
    if is_module(given) or takes_points(given):
        running |= {"depth_scale": options.depth_scale, "covers": options.covers, "family": options.family or ""}
        return evaluate(view, given, name=name, kind=kind, one_scale=options.one_scale, **options.training, **running)
    return checked(view, _readings(view, given, options), name, kind, options, {"source": "Python"})


def _readings(view: View, given: Any, options: Options) -> Readings:
    points, name = view.stimuli.points, options.model or UNNAMED
    if callable(given):
        return _run_function(view, given, options)
    if isinstance(given, Mapping):
        if missing := sorted(set(points["image"]) - set(given)):
            raise UserError(
                f"There is no map for {count(len(missing), 'image')}: {first_few(missing)}. Give the ids as text, "
                'such as "7" and not 7.'
            )
        return sample_maps(view, lambda image: _map(image, given[image]), options)

    if isinstance(given, pd.Series) and given.index.nlevels == len(POINT):
        given = given.reset_index(name="value")
    if isinstance(given, pd.DataFrame):
        given = _in_order(view, given, name)
    values = _array(_by_row(view, given, name) if isinstance(given, pd.Series) else given)
    if values.shape != (len(points),):
        raise UserError(
            f"These values have the shape {values.shape}. Give one for each of the {len(points):,} rows of "
            "benchmark.points, or a dictionary from each image's id to its map."
        )
    return Readings(values)


def _run_function(view: View, function: Callable[..., Any], options: Options) -> Readings:
    """Read the maps that a function makes of the photographs. This needs no torch."""
    view.stimuli.require_pictures()
    asked = asked_for(function)
    cameras = cameras_of(view) if INTRINSICS in asked else {}

    def map_of(image: str) -> tuple[str, Floats]:
        picture = read_picture(view.stimuli.picture_path(image))
        return _map(image, function(picture, **keywords(asked, image, cameras.get(image))))

    with keeping_random_state():
        return sample_maps(view, map_of, options, from_pictures=True)


def _by_row(view: View, values: "pd.Series[Any]", model: str) -> "pd.Series[Any]":
    """A series in the order of the view's points. Its index is that of `benchmark.points`."""
    index = view.rows.get_indexer(values.index)
    if values.index.has_duplicates or ((index < 0).any() and (index >= 0).sum() < len(view.rows)):
        raise UserError("This series' index is not that of benchmark.points. Give it that index, or give an array.")
    require_matching_rows(view, model, view.stimuli.points.iloc[index[index >= 0]], index[index >= 0])
    return values.reindex(view.rows)


def _in_order(view: View, table: pd.DataFrame, model: str) -> np.ndarray:
    if not {*POINT, "value"} <= set(table) or table.duplicated(POINT).any():
        raise UserError("A table needs the columns image, point and value, with one row for each point.")
    points, table = view.stimuli.points, table.astype(dict.fromkeys(POINT, "str"))
    table[POINT] = unescaped(table[POINT])  # in the benchmark's own files, an id such as -left has an apostrophe
    require_matching_rows(view, model, table, row_of(points, table))
    found = points[POINT].merge(table, how="left")
    if ((found.reindex(columns=ANCHORS) - points.reindex(columns=ANCHORS)).abs() > 0.5).any(axis=None):
        raise UserError("This table's x and y are not those of benchmark.points, so it was made for other points.")
    return found["value"].to_numpy()


def _map(image: str, given: Any) -> tuple[str, Floats]:
    label, values = f"The map of {image}", np.squeeze(_array(given))
    if values.ndim != 2:
        raise UserError(f"{label} has the shape {values.shape}, and not (height, width).")
    return label, values


def _array(given: Any) -> Floats:
    """A float64 copy of an array or a tensor, which may be on any device and may track gradients.

    The masked values of a masked array become NaN.
    """
    try:
        if isinstance(given, np.ma.MaskedArray):
            given = np.ma.filled(given.astype(np.float64), np.nan)
        return np.array(given.detach().cpu().double().numpy() if hasattr(given, "detach") else given, np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"This {type(given).__name__} is not an array of numbers ({error}).") from None
