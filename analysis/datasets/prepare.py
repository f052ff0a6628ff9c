"""`howfar prepare`: choosing points on a data set's frames, and writing the study's stimuli/ folder.

A frame is one photograph with its depth map. The stimuli are the points and the pictures that participants see.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from howfar.analysis.datasets import adding, scenes
from howfar.analysis.datasets.choice import Choice
from howfar.analysis.datasets.doubts import EVERY_FRAME, Doubt
from howfar.analysis.datasets.frames import Dataset, Frame
from howfar.analysis.datasets.loading import ask_for_scale
from howfar.analysis.datasets.marking import Marker
from howfar.analysis.datasets.preview import write_preview
from howfar.analysis.datasets.selection import listed_frames, spread_over_scenes
from howfar.analysis.datasets.treatments import Editor
from howfar.analysis.datasets.user_points import UserPoints
from howfar.analysis.io.files import visible
from howfar.analysis.io.messages import UserError, count, first_few
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study import Study
from howfar.analysis.study.features import read_features, write_features
from howfar.analysis.study.stimuli import (
    MIN_POINTS,
    POSITION,
    TREATMENTS,
    Stimuli,
    edits_of,
    row_of,
    write_depths,
)


@dataclass(frozen=True)
class Prepared:
    """What `prepare` made, and the names of the frames that it could not use."""

    stimuli: Stimuli
    skipped: list[str]
    """Frames that could not supply enough points."""
    absent: list[str]
    """Frames in the split list that the source does not have."""
    left_out: dict[str, Doubt]
    """Frames whose true distances are doubtful, each with the reason."""


def prepare(
    study: Study, dataset: Dataset, choice: Choice | None = None, approve: Callable[[Stimuli], object] = lambda _: None
) -> Prepared:
    """Replace the study's stimuli, or add to them.

    `approve` is called with the new stimuli before they take effect. If it raises, the study keeps the old ones.
    """
    study.require_open()
    choice = choice or Choice()
    if unknown := set(choice.trust) - {EVERY_FRAME, *(frame.name for frame in dataset.frames)}:
        raise UserError(
            f"--trust names {first_few(sorted(unknown))}, but the source has no such frame. "
            f"Its frames have names such as {first_few(frame.name for frame in dataset.frames[:2])}."
        )
    own = UserPoints(choice.points, dataset.frames, choice.renamed, choice.truth_unit) if choice.points else None
    frames, absent = listed_frames(dataset, choice.split or (None if own else dataset.usual_split))
    if own:
        frames = _with_own_points(frames, own, choice.depth_scale or dataset.units_per_metre)
    if choice.add:
        frames = adding.new_frames(study, dataset, frames)
    if (wanted := choice.sample or max(1, len(frames))) > len(frames):
        raise UserError(
            f"There are only {count(len(frames), 'frame')} to choose from, and not {wanted}. Check the source, or "
            "give a smaller --sample."
        )
    _require_one_statement_of_unit(dataset, frames, choice)
    frames = [_with_unit(frame, choice.depth_scale or dataset.units_per_metre) for frame in frames]
    if choice.scenes == "by-name":
        frames = scenes.by_name(frames)
    elif choice.add and not choice.scenes and (study.stimuli.points["scene"] != "").all():
        scenes.require_stated(frames)
    frames = spread_over_scenes(frames, generator(study.settings.analysis.seed, "sample"))
    with study.changing("`howfar prepare`") as change:
        draft = change.new(study.stimuli_folder)
        editors = [Editor(each, study.folder) for each in study.settings.edited_treatments]
        folders = [draft, *(draft / TREATMENTS / editor.treatment.name for editor in editors[1:])]
        for folder in folders:
            (folder / "images").mkdir(parents=True)
        marker = Marker(study, dataset, choice, own, list(zip(editors, folders, strict=True)))
        marker.mark(frames, wanted)
        marker.require_sound_truths()
        marker.require_room_in_the_crop()
        if not choice.scenes:
            scenes.require_no_video(marker.looks)
        skipped = sorted(marker.skipped)
        if not marker.chosen:
            raise UserError(
                f"No frame has {study.settings.design.points_per_image} points on valid depth and clear of edges "
                f"(tried {first_few(skipped)}). Check --depth-scale and any masks, or lower design.points_per_image."
            )
        stimuli, *others = (marker.stimuli(editor, folder) for editor, folder in marker.outputs)
        if choice.add:
            earlier = study.picture_versions
            stimuli, *others = (
                adding.joined(old.stimuli, new) for old, new in zip(earlier, (stimuli, *others), strict=True)
            )
        stimuli.manifest.edits = edits_of(study.settings)
        stimuli.manifest.fingerprints = {other.folder.name: other.fingerprint() for other in others}
        if choice.add:
            adding.keep_the_scale(study, stimuli, change)
            stimuli.manifest.before_adding = study.stimuli.versions
            stimuli.write_manifest()
        else:
            study.limits_for(stimuli)
            _keep_imported_answers_valid(study, stimuli)
            for each in (stimuli, *others):
                each.write()
        for view, (editor, folder) in zip(study.picture_versions, marker.outputs, strict=True):
            write_features(
                folder, marker.features[folder] + ([read_features(view.stimuli_folder)] if choice.add else [])
            )
            if stimuli.is_pooled:
                kept = [view.stimuli.depths] if choice.add else []
                write_depths(folder, kept + marker.depths(editor))
        write_preview([stimuli, *others], study.settings, skipped, marker.doubts)
        if choice.add:
            study.fix_parts(change)  # a model may have been trained on an earlier export's training part
        approve(stimuli)
    return Prepared(replace(stimuli, folder=study.stimuli_folder), skipped, absent, marker.left_out)


def _with_own_points(frames: list[Frame], own: UserPoints, units_per_metre: float | None) -> list[Frame]:
    """The frames that the user's table names, without any depth map that is of no use.

    If the table has every truth, only a pooled study has a use for the maps, and only for those whose unit is known.
    """
    frames = [frame for frame in frames if frame.name in own.tables]
    if own.need_depth:
        return frames
    pooled = all(len(own.tables[frame.name].rows) < MIN_POINTS for frame in frames)
    return [
        frame
        if pooled and frame.depth and frame.depth.is_file() and (frame.units_per_metre or units_per_metre)
        else replace(frame, depth=None)
        for frame in frames
    ]


def _require_one_statement_of_unit(dataset: Dataset, frames: list[Frame], choice: Choice) -> None:
    """Refuse a --depth-scale that contradicts the source, since a wrong one can still give believable distances."""
    if not (given := choice.depth_scale):
        return
    if all(frame.units_per_metre not in (None, given) for frame in frames):
        raise UserError(
            "The table's column depth_scale differs from --depth-scale for every frame. Correct the table, or leave "
            "the option out."
        )
    is_used = any(frame.depth and not frame.units_per_metre for frame in frames)
    if is_used and dataset.units_per_metre not in (None, given) and EVERY_FRAME not in choice.trust:
        raise UserError(
            f"These frames are from a data set that howfar knows ({dataset.layout}), whose depth scale is "
            f"{dataset.units_per_metre:g} and not {given:g}. Leave out --depth-scale. If you have saved the maps in "
            f"another unit yourself, keep it and add --trust {EVERY_FRAME}."
        )


def _with_unit(frame: Frame, units_per_metre: float | None) -> Frame:
    if frame.units_per_metre or not frame.depth:
        return frame
    return replace(frame, units_per_metre=units_per_metre or ask_for_scale(frame))


def _keep_imported_answers_valid(study: Study, stimuli: Stimuli) -> None:
    if not (visible(study.responses_folder, "*.csv") and study.is_prepared):
        return
    old = Stimuli.read(study.stimuli_folder)
    if not (old.manifest.pictures or stimuli.manifest.fingerprints) and _are_the_same(old.points, stimuli.points):
        return  # the points came from a table of answers, and are only gaining their photographs
    if (old.fingerprint(), old.manifest.fingerprints) != (stimuli.fingerprint(), stimuli.manifest.fingerprints):
        raise UserError(
            f"{study.responses_folder} holds answers about the present points, so they cannot be changed. "
            "Prepare a new study instead, or give this one more images with --add."
        )


def _are_the_same(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    row, numbers = row_of(new, old), ["truth_m", *POSITION]
    if len(old) != len(new) or (row < 0).any():
        return False
    known = old.reindex(columns=numbers).to_numpy(float)
    return bool((np.isclose(known, new[numbers].to_numpy(float)[row], rtol=1e-6) | np.isnan(known)).all())
