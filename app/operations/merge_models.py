"""The models of a merged study, and the split of its images into a training part and a test part."""

import shutil
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from howfar.analysis.io.csv import write_csv
from howfar.analysis.io.messages import UserError, first_few
from howfar.analysis.models import predictions
from howfar.analysis.models.predictions import RUN, Prediction
from howfar.analysis.models.saving import checkpoint_of, is_marked_by, marked
from howfar.analysis.study import Study
from howfar.analysis.study.parts import split_by_scene

Models = dict[str, dict[str, Prediction]]
"""A study's predictions, by the model's name and then by the treatment whose pictures they are for."""


def merge_models(merged: Study, studies: Sequence[Study]) -> None:
    """Give the merged study the studies' models, and any split that one of them has fixed.

    One name may mean different checkpoints in two studies. So a model, or a run of checkpoints, is taken from one
    study: the first in which it has current values for the most points. Another study adds values for a treatment only
    if its values for the control are the same.
    """
    found = [_models_of(study) for study in studies]
    _keep_the_split(merged, [study for study, own in zip(studies, found, strict=True) if _has_fixed_parts(study, own)])
    shutil.rmtree(merged.predictions_folder, ignore_errors=True)
    fit = [{name: _points_with_current_values(merged, own) for name, own in each.items()} for each in found]
    source_of, taken = dict[str, int](), set[str]()
    for _, number, name in sorted((-fit[n][name], n, name) for n, each in enumerate(found) for name in each):
        own = found[number][name]
        if name not in taken and source_of.setdefault(_run_of(next(iter(own.values()))), number) == number:
            taken.add(name)
            for treatment, prediction in _joined(merged, own, [each[name] for each in found if name in each]).items():
                predictions.write(predictions.folder_of(merged.under(treatment), name), prediction)


def _models_of(study: Study) -> Models:
    """A study's predictions, without any that are out of date there."""
    found: Models = {}
    for view in study.picture_versions:
        for each in map(predictions.load, predictions.saved_folders(view)):
            if not predictions.why_out_of_date(view, each):
                found.setdefault(each.model, {})[view.treatment.name] = replace(
                    each, pixels=each.pixels or view.stimuli.pixels
                )
    return found


def _points_with_current_values(merged: Study, own: dict[str, Prediction]) -> int:
    control, points = own.get(merged.control.treatment.name), merged.stimuli.points
    if not control or predictions.changed_pictures(merged.control, control):
        return 0
    return len(points) - control.never_asked(points)


def _run_of(prediction: Prediction) -> str:
    """What must come from one study: the run that a checkpoint is in, or else the model alone."""
    run = prediction.provenance.get(RUN) or (prediction.family if prediction.step is not None else "")
    return f"run {run}" if run else f"model {prediction.model}"


def _joined(merged: Study, own: dict[str, Prediction], everyones: list[dict[str, Prediction]]) -> dict[str, Prediction]:
    """A model's values from one study, with what the others know of the same checkpoint."""
    if not (control := own.get(first := merged.control.treatment.name)):
        return own
    is_trained = False
    for other in (each for each in everyones if first in each):
        is_trained |= is_marked_by(other[first], control)
        if control.is_alike(other[first], other[first].values):
            own = other | own
    tied = {name: replace(each, checkpoint=checkpoint_of(control)) for name, each in own.items()}
    return {name: marked(each) if is_trained else each for name, each in tied.items()}


def _has_fixed_parts(study: Study, models: Models) -> bool:
    return study.split_path.exists() or any(each.trained_on_people for own in models.values() for each in own.values())


def _keep_the_split(merged: Study, fixed: Sequence[Study]) -> None:
    """Keep each image in the part that a study fixed for it, since a model may have been trained on that split."""
    if not fixed:
        return
    given = pd.concat([study.parts.assign(study=str(study.folder)) for study in fixed], ignore_index=True)
    parts = split_by_scene(merged.stimuli.points, merged.settings.analysis.seed, given.drop_duplicates("image"))
    if len(moved := given[given["part"] != given["image"].map(parts.set_index("image")["part"])]):
        raise UserError(
            f"{first_few(given['study'].unique())} have fixed different splits: the scene of image "
            f"{moved['image'].iloc[0]} is for training in one, and for testing in another. A tuned model could then be "
            "ranked on its own training images. In all but one of them, delete split.csv and the folders in "
            "predictions/ of any models that were trained on people."
        )
    write_csv(merged.split_path, parts)
