"""A model's values at a study's points, and their folder under predictions/."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
import pandas as pd

from howfar.analysis.datasets.images import pixel_checksum, read_picture
from howfar.analysis.io.csv import read_written_csv, write_csv
from howfar.analysis.io.files import (
    read_text,
    read_versioned_json,
    sha256,
    staged_folder,
    visible,
    write_file,
    write_json,
)
from howfar.analysis.io.messages import UserError
from howfar.analysis.stats.grid import Floats, Indices
from howfar.analysis.study import Study, View
from howfar.analysis.study.publication import Publication
from howfar.analysis.study.stimuli import POINT, TREATMENTS, Manifest, Stimuli, row_of

FORMAT = 2
HUMAN, CEILING = "human", "ceiling"
BASELINE_PREFIX = "baseline/"
Kind = Literal["metric", "depth", "disparity"]
KINDS: tuple[Kind, ...] = get_args(Kind)
# Stored beside each value, so that a value is never used for a point that has since moved.
ANCHORS = ["x", "y"]
OUTDATED = "outdated.txt"
# Keys of the provenance: the user said that all of a relative model's values share one scale; or we gave them one.
ONE_SCALE, ALIGNED = "one_scale", "aligned_on_frames"
UNSHRUNK = "unshrunk"  # a further column of values that were aligned on their frames


@dataclass(frozen=True)
class Prediction:
    """One model's values at a study's points. Depth is along the camera's optical axis, and in metres if `metric`."""

    model: str
    kind: Kind
    values: pd.DataFrame
    """A row for each point, with the columns image, point, x, y and value. NaN marks a point that it declined."""
    provenance: dict[str, Any] = field(default_factory=dict)
    simulated: bool = False
    family: str = ""
    """A name shared by related models, such as sizes of one network. They do not count as independent evidence."""
    treated: "dict[str, Prediction]" = field(default_factory=dict)
    """The model's values for other treatments' pictures, by treatment, where it was run on those too."""
    outdated: str = ""
    """Why the values no longer fit the study, if they do not."""

    @classmethod
    def at(
        cls, points: pd.DataFrame, values: Floats, model: str, kind: Kind, provenance: dict[str, Any], **about: Any
    ) -> Self:
        """Make a prediction from values in the order of `points`. `about` may give `simulated` and `family`."""
        return cls(model, kind, points.reindex(columns=[*POINT, *ANCHORS]).assign(value=values), provenance, **about)

    @property
    def trained_on_people(self) -> bool:
        """Whether the model was trained on the training part's answers. If so, only the test part can rank it."""
        return bool(self.provenance.get("trained_on_people"))

    @property
    def step(self) -> float | None:
        """For a checkpoint, its position in the training run, such as its epoch. A run's checkpoints share a family."""
        return self.provenance.get("step")

    @property
    def has_one_scale(self) -> bool:
        """Whether its values in one picture can be compared with those in another."""
        return self.kind == "metric" or self.is_aligned or bool(self.provenance.get(ONE_SCALE))

    @property
    def is_aligned(self) -> bool:
        """Whether each of its maps was aligned on its own frame, as a pooled study needs."""
        return bool(self.provenance.get(ALIGNED))

    @property
    def declined(self) -> int:
        """The number of points at which the model gave no answer."""
        return int(self.values["value"].isna().sum())

    def values_at(self, points: pd.DataFrame) -> Floats:
        """The values in the order of `points`. NaN where the model declined a point, or was never asked about it."""
        return self._column_at("value", points)

    def unshrunk_at(self, points: pd.DataFrame) -> Floats:
        """As `values_at`, but without any pull towards each frame's mean. Compare these with people's.

        Aligning a map on its frame draws it towards the frame's mean depth, and a poor map most of all. People's
        answers can be drawn the same way, so even a map of noise would seem to share their errors. Here the truth is
        put in the place of that pull, so these values must never be used for accuracy.
        """
        return self._column_at(UNSHRUNK if UNSHRUNK in self.values else "value", points)

    def never_asked(self, points: pd.DataFrame) -> int:
        """How many of these points are new, or have moved, since the model gave its values."""
        return int((self._rows_of(points) < 0).sum())

    def _column_at(self, name: str, points: pd.DataFrame) -> Floats:
        row = self._rows_of(points)
        return np.where(row < 0, np.nan, self.values[name].to_numpy(float)[row])

    def _rows_of(self, points: pd.DataFrame) -> Indices:
        """For each of the points, the number of its row in `values`, or −1 if it is new or has moved."""
        in_order = all(self.values[name].array.equals(points[name].array) for name in POINT)
        row = np.arange(len(points)) if in_order else row_of(self.values, points)
        for name in (name for name in ANCHORS if name in points):
            row = np.where(np.abs(self.values[name].to_numpy(float)[row] - points[name].to_numpy(float)) > 0, -1, row)
        return row


class Saved(NamedTuple):
    """A prediction that is now in this folder. `replaced` says that the study had values under its name before."""

    prediction: Prediction
    folder: Path
    replaced: bool


def check_name(model: str) -> None:
    """Refuse a model's name that is blank, or is reserved for people, the ceiling or the baselines."""
    if not model.strip() or model.casefold() in (HUMAN, CEILING) or model.casefold().startswith(BASELINE_PREFIX):
        raise UserError(
            f"A model cannot be named '{model}': '{HUMAN}', '{CEILING}' and '{BASELINE_PREFIX}…' are taken."
        )


def folder_of(view: View, model: str) -> Path:
    """The folder for a model's values. A checksum keeps names apart that differ only in case or punctuation."""
    return view.predictions_folder / f"{re.sub(r'[^A-Za-z0-9_]+', '-', model).strip('-')[:80]}-{sha256(model)[:6]}"


def is_published(view: View, prediction: Prediction) -> bool:
    """Whether the benchmark was published with these same values. Refuses other values under a published name."""
    folder = folder_of(view, prediction.model)
    if not (
        view.study.is_benchmark
        and prediction.model in Publication.of(view.study, view.treatment.name).models
        and folder.exists()
    ):
        return False
    published = load(folder)
    values = [each.values_at(view.stimuli.points) for each in (published, prediction)]
    gains_a_scale = view.is_pooled and prediction.has_one_scale and not published.has_one_scale
    if published.kind != prediction.kind or gains_a_scale or not _are_alike(*values):
        raise UserError(f"The benchmark was published with other values for {prediction.model}. Give yours a new name.")
    return True


def save(view: View, prediction: Prediction) -> Saved:
    """Keep a prediction in the study, in place of any that has the same name."""
    folder = folder_of(view, prediction.model)
    with view.study.locked("a model being saved"):
        replaced = folder.exists()
        if not is_published(view, prediction):
            if prediction.trained_on_people or _was_marked(view, prediction):
                prediction = replace(prediction, provenance=prediction.provenance | {"trained_on_people": True})
                with view.study.changing("a model being saved") as change:
                    view.study.fix_parts(change)
            if view.other_pictures and view.has_controls_pixels and _replaces_other_values(view, prediction):
                for other in view.other_pictures:
                    _outdate(folder_of(other, prediction.model), "its values for the control were replaced")
            write(folder, prediction)
        for treatment, treated in prediction.treated.items():
            save(view.under(treatment), treated)
    return Saved(prediction, folder, replaced)


def _was_marked(view: View, prediction: Prediction) -> bool:
    """Whether the same weights or values were saved before under this name, and marked as trained on people."""
    if not ((folder := folder_of(view, prediction.model)) / "model.json").exists():
        return False
    with suppress(UserError):  # a damaged one is simply replaced
        if (old := load(folder)).trained_on_people:
            # Only the points that both answered are compared, so that declining one cannot shed the mark.
            both = old.values.merge(prediction.values, on=POINT).dropna(subset=["value_x", "value_y"])
            same_weights = old.provenance.get("weights", "") == prediction.provenance.get("weights")
            return same_weights or _are_alike(both["value_x"].to_numpy(), both["value_y"].to_numpy())
    return False


def _replaces_other_values(view: View, prediction: Prediction) -> bool:
    if not (folder := folder_of(view, prediction.model)).exists():
        return False
    old, new = (each.values_at(view.stimuli.points) for each in (load(folder), prediction))
    return not _are_alike(old, new)


def _are_alike(first: Floats, second: Floats) -> bool:
    """Whether two runs gave the same values, give or take rounding, and declined the same points."""
    return np.allclose(first, second, rtol=1e-3, equal_nan=True)


def outdate_for(study: Study, new: Stimuli) -> None:
    """Mark models' values as out of date if the `new` stimuli change their pictures, so that they are not scored."""
    for part in (Path(), *(each.relative_to(new.folder) for each in visible(new.folder / TREATMENTS))):
        folders, old = visible(study.predictions_folder / part), study.stimuli_folder / part
        if folders and not (old.exists() and _same_pictures(old, Stimuli.read(new.folder / part))):
            for folder in folders:
                _outdate(folder, "the pictures have changed")


def _same_pictures(folder: Path, new: Stimuli) -> bool:
    """Whether every image that is in both `folder` and `new` has the same pixels in each."""
    for image, was in Manifest.read(folder).pictures.items():
        if image in new.manifest.pictures and was.sha256 != new.manifest.pictures[image].sha256:
            path = folder / "images" / f"{image}.png"
            pixels = pixel_checksum(read_picture(path)) if path.exists() else was.pixels
            if pixels != pixel_checksum(read_picture(new.picture_path(image))):
                return False
    return True


def _outdate(folder: Path, reason: str) -> None:
    if (folder / "model.json").exists():
        write_file(folder / OUTDATED, reason)


def write(folder: Path, prediction: Prediction) -> None:
    """Write a prediction's values.csv and model.json as this folder, whole or not at all."""
    with staged_folder(folder) as draft:
        write_csv(draft / "values.csv", prediction.values)
        about = {name: getattr(prediction, name) for name in ("model", "kind", "family", "simulated", "provenance")}
        write_json(draft / "model.json", {"format": FORMAT, **about})


def saved_folders(view: View) -> list[Path]:
    """The folder of each prediction that the study keeps, in order."""
    return [folder for folder in visible(view.predictions_folder) if (folder / "model.json").is_file()]


def load(folder: Path) -> Prediction:
    """Read the prediction that `write` left in a folder."""
    about = read_versioned_json(folder / "model.json", FORMAT)
    if about["kind"] not in KINDS:
        raise UserError(f"{folder / 'model.json'}: the kind must be one of {', '.join(KINDS)}.")
    values = read_written_csv(folder / "values.csv", POINT, [*ANCHORS, "value", UNSHRUNK])
    if values.empty or values.duplicated(POINT).any() or np.isinf(values["value"]).any():
        raise UserError(f"{folder / 'values.csv'} is not as howfar wrote it. Restore it, or import the model afresh.")
    outdated = read_text(folder / OUTDATED) if (folder / OUTDATED).exists() else ""
    described = {name: about[name] for name in ("model", "kind", "provenance", "simulated", "family")}
    return Prediction(values=values, outdated=outdated, **described)
