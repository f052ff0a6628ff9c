"""The models of a merged study, and the split of its images into a training part and a test part."""

from collections.abc import Sequence

from howfar.analysis.models import predictions
from howfar.analysis.study import Study


def merge_models(merged: Study, studies: Sequence[Study]) -> None:
    """Give the merged study each model that it lacks, from the first of the studies that has it."""
    for study in studies:
        for own in study.picture_versions:
            for prediction in map(predictions.load, predictions.saved_folders(own)):
                folder = predictions.folder_of(merged.under(own.treatment.name), prediction.model)
                if not (folder.exists() or prediction.outdated):
                    predictions.write(folder, prediction)
