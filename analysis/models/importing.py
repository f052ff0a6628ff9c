"""`howfar import predictions`: a table of values, or a folder of maps. Nothing is saved here."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.datasets.frames import Region, whole_frame
from howfar.analysis.datasets.images import MAP_SUFFIXES, files_by_stem, read_map
from howfar.analysis.files import sha256
from howfar.analysis.humans.importing import complete_point_ids
from howfar.analysis.messages import UserError, count, some
from howfar.analysis.models.predictions import ANCHORS, KINDS, Kind, Prediction, check_name
from howfar.analysis.models.sampling import sample
from howfar.analysis.progress import progress
from howfar.analysis.stats.grid import Floats
from howfar.analysis.stimuli import POINT, Stimuli, has_positions
from howfar.analysis.study import Study
from howfar.analysis.tables import Table, read_table

SUSPICIOUS_RATIO = 5  # metric values this many times too large or small are more likely in another unit


@dataclass(frozen=True)
class Options:
    model: str | None = None
    kind: Kind | None = None
    depth_scale: float | None = None
    covers: str | None = None
    simulated: bool = False
    family: str | None = None


def read_predictions(
    study: Study, path: Path, options: Options, renamed: dict[str, str] | None = None
) -> list[Prediction]:
    if path.is_dir():
        return [_from_maps(study.stimuli, path, options)]
    if path.suffix.lower() in MAP_SUFFIXES:
        raise UserError(f"{path} is a single map. Give the folder that holds one for each image.")
    return _from_table(study, path, options, renamed)


def _from_table(study: Study, path: Path, options: Options, renamed: dict[str, str] | None) -> list[Prediction]:
    points = study.stimuli.points
    optional = ["model", "kind", "point", "family", *ANCHORS]
    table = read_table(path, ["image", "value"], optional, numeric=["value", *ANCHORS], renamed=renamed)
    if options.model and "model" in table.rows and options.model in table.rows["model"].unique():
        table = Table(path, table.rows[table.rows["model"] == options.model])
    rows = table.rows
    if "kind" in rows:
        rows["kind"] = rows["kind"].str.lower()
    _fill_from_option(table, "model", options.model)
    _fill_from_option(table, "kind", options.kind)
    complete_point_ids(table, study)
    in_study = rows[POINT].join(points.set_index(POINT).reindex(columns=ANCHORS), on=POINT)[ANCHORS]
    table.refuse(
        ((rows.reindex(columns=ANCHORS) - in_study).abs() > 0.5).any(axis=1),
        "image {image}, point {point} lies elsewhere in this study, so the table was made for other points. "
        "Sample the model again at those in stimuli/points.csv.",
    )
    table.refuse(~rows["kind"].isin(KINDS), f"the kind '{{kind}}' is not one of {', '.join(KINDS)}.")
    families = rows.get("family", pd.Series("", rows.index))
    rows["family"] = (
        families.replace("", None).groupby(rows["model"]).transform(lambda own: own.ffill().bfill()).fillna("")
    )
    for name in ("kind", "family"):
        table.refuse(
            rows[name] != rows.groupby("model")[name].transform("first"), f"{{model}} had another {name} above."
        )
    table.refuse(
        rows.duplicated(["model", *POINT]) & ~rows.duplicated(["model", *POINT, "value"]),
        "{model} already has another value for image {image}, point {point}. Keep one.",
    )
    provenance = {"source": path.name, "sha256": sha256(path), "depth_scale": options.depth_scale}
    predictions = []
    for model, own in rows.drop_duplicates(["model", *POINT]).groupby("model", sort=False):
        values = points[POINT].merge(own, on=POINT, how="left")["value"].to_numpy()
        if len(missing := points[~np.isfinite(values)]):
            raise UserError(
                f"{path}: {model} has no finite value at {count(len(missing), 'point')} of the study, first image "
                f"{missing['image'].iloc[0]}, point {missing['point'].iloc[0]}. Models are ranked on the same points, "
                "so all are needed. Ids are text: 0007 is not 7."
            )
        described = replace(options, family=own["family"].iloc[0] or options.family)
        predictions.append(_in_metres(points, values, str(model), own["kind"].iloc[0], described, provenance))
    _require_one_unit(points, predictions, options.depth_scale or 1)
    return predictions


def _require_one_unit(points: pd.DataFrame, predictions: list[Prediction], scale: float) -> None:
    """A --depth-scale that was meant for one model of a table must not spoil the others."""
    ratios = {each.model: _ratio(points, each.values_at(points)) for each in predictions if each.kind == "metric"}
    spoilt = [model for model, ratio in ratios.items() if _is_plausible(ratio * scale) and not _is_plausible(ratio)]
    if spoilt and len(ratios) > 1:
        raise UserError(
            f"--depth-scale {scale:g} would apply to every metric model, but this is in metres already: "
            f"{some(spoilt)}. Put the table in one unit, or import one model at a time with --model."
        )


def _ratio(points: pd.DataFrame, values: Floats) -> float:
    return float(np.median(values / points["truth_m"]))


def _is_plausible(ratio: float) -> bool:
    return 1 / SUSPICIOUS_RATIO < ratio < SUSPICIOUS_RATIO


def _fill_from_option(table: Table, column: str, option: str | None) -> None:
    if column not in table.rows:
        if option is None:
            raise UserError(f"{table.path} has no column {column}. Add it, or give --{column}.")
        table.rows[column] = option
    table.refuse(table.rows[column] == "", f"{column} is empty. Every row needs one.")
    if option is not None:
        table.refuse(table.rows[column] != option, f"{column} is {{{column}}}, which --{column} contradicts. Drop one.")


def _from_maps(stimuli: Stimuli, folder: Path, options: Options) -> Prediction:
    if options.kind is None:
        raise UserError(
            f"Say what the maps in {folder} hold: --kind metric (real distances), --kind depth (larger is farther, "
            "in any unit) or --kind disparity (larger is nearer)."
        )
    if not has_positions(stimuli.points):
        raise UserError("Maps need each point's x, y, width and height, which this study lacks. Import a table.")
    paths = _match_maps(stimuli, folder)
    values = np.empty(len(stimuli.points))
    for image, rows in progress(stimuli.points.groupby("image").indices.items(), "Reading maps", len(paths)):
        values[rows] = _sample_map(paths[str(image)], stimuli.points.iloc[rows], options)
    provenance = {
        "source": folder.resolve().name,
        "sha256": sha256("".join(map(sha256, paths.values()))),
        "depth_scale": options.depth_scale,
        "covers": options.covers,
    }
    return _in_metres(stimuli.points, values, options.model or folder.resolve().name, options.kind, options, provenance)


def _match_maps(stimuli: Stimuli, folder: Path) -> dict[str, Path]:
    """A map is named after its image's id, or after the file that the image came from."""
    maps = files_by_stem(folder, MAP_SUFFIXES)
    sources = pd.Series({image: Path(picture.source).stem for image, picture in stimuli.manifest.pictures.items()})
    sources = sources.drop_duplicates(keep=False)
    found = {image: maps.get(image) or maps.get(sources.get(image, "")) for image in stimuli.points["image"].unique()}
    if missing := [image for image, path in found.items() if path is None]:
        raise UserError(
            f"{folder} has no map for {count(len(missing), 'image')}: {some(missing)}. "
            f"Each needs a .npy or 16-bit .png of the same name, such as {missing[0]}.npy."
        )
    return {image: path for image, path in found.items() if path}


def _sample_map(path: Path, points: pd.DataFrame, options: Options) -> Floats:
    values = read_map(path)
    if options.kind == "metric":
        values[values == 0] = np.nan  # depth files mark what is missing with 0
    height, width = int(points["height"].iloc[0]), int(points["width"].iloc[0])
    if options.covers is None and values.shape != (height, width):
        raise UserError(
            f"{path} is {values.shape[1]} × {values.shape[0]}, but its image is {width} × {height}. Give --covers "
            "frame if the map shows the whole picture, or --covers TOP:BOTTOM,LEFT:RIGHT for the part that it shows."
        )
    covers = _region(options.covers or "frame", height, width)
    sampled = sample(values, covers, points["x"].to_numpy(), points["y"].to_numpy())
    if len(missing := points[~np.isfinite(sampled)]):
        raise UserError(
            f"{path} has no value at point {missing['point'].iloc[0]} (x {missing['x'].iloc[0]:g}, y "
            f"{missing['y'].iloc[0]:g}): it has a hole there, or the point lies outside --covers."
        )
    if np.ptp(values[np.isfinite(values)]) == 0:
        raise UserError(f"{path} holds one value everywhere, which is how a failed model looks. Run the model again.")
    return sampled


def _region(covers: str, height: int, width: int) -> Region:
    if covers.lower() == "frame":
        return whole_frame(height, width)
    found = re.fullmatch(r"(\d+):(\d+),(\d+):(\d+)", covers.replace(" ", ""))
    region = Region(*map(int, found.groups())) if found else None
    if not (region and region.top < region.bottom <= height and region.left < region.right <= width):
        raise UserError(
            f"--covers is '{covers}'. Give 'frame', or rows and then columns as TOP:BOTTOM,LEFT:RIGHT, "
            f"within the picture's 0:{height},0:{width}."
        )
    return region


def _in_metres(
    points: pd.DataFrame, values: Floats, model: str, kind: Kind, options: Options, provenance: dict[str, Any]
) -> Prediction:
    check_name(model)
    if kind == "metric":
        values = values / (options.depth_scale or 1)
        if options.depth_scale is None and not _is_plausible(ratio := _ratio(points, values)):
            raise UserError(
                f"{model}'s values are about {ratio:.3g} times the true distances in metres. Give their units per "
                "metre, such as --depth-scale 1000 for millimetres, or --depth-scale 1 if they are metres after all."
            )
    return Prediction.at(
        points, values, model, kind, provenance, simulated=options.simulated, family=options.family or ""
    )
