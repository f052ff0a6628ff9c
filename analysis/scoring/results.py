"""`howfar screen` and `howfar score`: the two analyses, as objects that save themselves to results/."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from howfar.analysis.files import sha256, write_json
from howfar.analysis.humans import reference
from howfar.analysis.humans.answers import Answers
from howfar.analysis.humans.reference import Reference, build_reference
from howfar.analysis.humans.screening import Screening, screen
from howfar.analysis.messages import UserError, count
from howfar.analysis.models import predictions
from howfar.analysis.scoring.arrangement import Arrangement
from howfar.analysis.scoring.crowd import Crowd
from howfar.analysis.scoring.estimates import CONDITIONS, Condition, baseline_estimates, human_estimate, model_estimate
from howfar.analysis.scoring.scores import Field, component_table, score_table
from howfar.analysis.stimuli import POINT
from howfar.analysis.study import Study
from howfar.analysis.tables import write_csv

FORMAT = 1


@dataclass(frozen=True)
class People:
    """Who was kept, and what they say."""

    study: Study
    answers: Answers
    screening: Screening
    reference: Reference

    def summary(self) -> dict[str, Any]:
        participants = self.screening.participants
        return {
            "simulated": self.answers.simulated,
            "participants": len(participants),
            "kept": int(participants["kept"].sum()),
            "threshold": _defined(self.screening.threshold),
            "answers": len(self.answers.finished),
            "answers_unusable": int(participants["unusable"].sum()),
            "answers_at_near_end": self.screening.at_near_end,
            "answers_at_far_end": self.screening.at_far_end,
            "images": self.reference.points["image"].nunique(),
            "points": len(self.reference.points),
            "points_dropped": self.reference.points_dropped,
            "images_dropped": self.reference.images_dropped,
            "pooled": self.reference.pooled,
        }

    def record(self) -> dict[str, Any]:
        """What a result was computed from."""
        packages = {name: version(name) for name in ("howfar", "numpy", "pandas", "scipy")}
        return {
            "format": FORMAT,
            "people": self.summary(),
            "sha256": {"stimuli": self.study.stimuli.fingerprint(), "answers": self.answers.fingerprint()},
            "settings": self.study.settings.model_dump(),
            "scale": self.study.limits._asdict(),
            "versions": {"python": platform.python_version(), **packages},
        }

    def save(self) -> list[Path]:
        simulated = self.answers.simulated
        tables = {
            "participants": self.screening.participants.assign(simulated=simulated),
            "reference": self.reference.points[reference.COLUMNS].assign(simulated=simulated),
        }
        return _save(self.study, tables, "screening", self.record())


@dataclass(frozen=True)
class Results:
    people: People
    fields: dict[Condition, Field]
    scores: pd.DataFrame
    components: pd.DataFrame
    refused: list[str]
    """Why each model that is missing from the scores was left out."""
    models: dict[str, Any]
    """Each model's checksum and provenance."""

    def ranking(self, condition: Condition) -> pd.DataFrame:
        return self.scores[self.scores["condition"] == condition]

    def save(self) -> list[Path]:
        record = self.people.record() | {
            "ceiling": {condition: _defined(field.ceiling) for condition, field in self.fields.items()},
            "intervals_resample": self.fields["aligned"].crowd.arrangement.resampling_unit,
            "models": self.models,
            "refused": self.refused,
        }
        tables = {"scores": self.scores, "components": self.components}
        return self.people.save() + _save(self.people.study, tables, "scoring", record)


def screen_study(study: Study, answers: Answers) -> People:
    points = study.stimuli.points
    if answers.finished.empty:
        raise UserError(
            f"Nobody has finished {study.folder} yet. Collect answers with `howfar serve`, "
            "bring them in with `howfar import responses`, or try the study with `howfar simulate`."
        )
    judged = answers.finished[POINT].drop_duplicates().merge(points[POINT], how="left", indicator=True)
    if len(strays := judged[judged["_merge"] == "left_only"]):
        image, point = strays[POINT].iloc[0]
        raise UserError(
            f"There are answers for image {image}, point {point}, which points.csv lacks. Restore that file."
        )
    screening = screen(answers.finished, study.limits, study.settings.screening.fence)
    return People(study, answers, screening, build_reference(screening.kept, points))


def score_study(study: Study, answers: Answers) -> Results:
    people = screen_study(study, answers)
    if people.reference.points.empty:
        summary = people.summary()
        raise UserError(
            f"Too few answers to score: {summary['kept']} of {count(summary['participants'], 'person', 'people')} "
            f"passed screening, and no image has {reference.MIN_POINTS} points that {reference.MIN_RATERS} of them "
            "judged. Collect more."
        )
    arrangement = Arrangement(people.reference.points, people.reference.pooled, study.settings.design.distance)
    estimates, refused, models = [human_estimate(arrangement, answers.simulated)], [], {}
    for folder in predictions.saved_folders(study):
        prediction = predictions.load(folder)
        if prediction.model in models:
            raise UserError(f"{folder} holds a second model named {prediction.model}. Remove one of the two.")
        models[prediction.model] = {"sha256": sha256(folder / "values.csv"), "provenance": prediction.provenance}
        try:
            estimates.append(model_estimate(arrangement, prediction, study.limits.max_m))
        except UserError as refusal:
            refused.append(str(refusal))
    estimates += baseline_estimates(arrangement)

    crowd = Crowd(arrangement, people.screening.kept, study.settings.analysis)
    fields = {condition: Field(crowd, estimates, condition) for condition in CONDITIONS}
    scores = pd.concat([_ranked(score_table(field)) for field in fields.values()], ignore_index=True)
    components = pd.concat(map(component_table, fields.values()), ignore_index=True)
    return Results(people, fields, scores, components, refused, models)


def _ranked(scores: pd.DataFrame) -> pd.DataFrame:
    """People, then models from the most human-like down, then baselines."""
    group = scores["role"].map({"human": 0, "model": 1, "baseline": 2})
    return scores.iloc[np.lexsort((-scores["similarity"], group))]


def _save(study: Study, tables: dict[str, pd.DataFrame], record_name: str, record: dict[str, Any]) -> list[Path]:
    paths = [study.results_folder / f"{name}.csv" for name in tables]
    for path, table in zip(paths, tables.values(), strict=True):
        write_csv(path, table)
    write_json(record_path := study.results_folder / f"{record_name}.json", record)
    return [*paths, record_path]


def _defined(value: float) -> float | None:
    return value if np.isfinite(value) else None
