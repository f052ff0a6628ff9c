"""Participants' demographics, from Prolific's export. People are named as in the results, not by Prolific's ids."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from sqlalchemy import Engine

from howfar.analysis.io.messages import UserError, count
from howfar.analysis.people.screened import People, everyone, screen_treatments
from howfar.analysis.study import Study, with_lock
from howfar.analysis.study.results_folder import save_results
from howfar.app.collection.answers import all_answers
from howfar.app.collection.results import about_to_write
from howfar.app.recruitment.campaign import Campaign, Researcher, original_database
from howfar.app.recruitment.platforms.downloads import read_demographics
from howfar.app.recruitment.platforms.prolific import Prolific
from howfar.app.store.collected import recruited


def demographics_of(screened: Mapping[str, People], engine: Engine, exported: pd.DataFrame) -> pd.DataFrame:
    """A row for each screened participant, with their exported demographics and whether they were kept."""
    with engine.connect() as connection:
        ids = recruited(connection)[["participant", "link_id"]]
    analysed = everyone(screened)[["participant", "kept"]].merge(ids)
    if not analysed["link_id"].isin(exported.index).any():
        study = next(iter(screened.values())).view.study
        raise UserError(f"Nobody in this export has finished {study.folder}. Is it another study's?")
    return analysed.join(exported, on="link_id").drop(columns="link_id")


def describe(table: pd.DataFrame) -> str:
    """One sentence on the number, ages and sexes of the people who were kept."""
    kept = table[table["kept"]]
    if kept.empty:
        return f"Screening kept none of {count(len(table), 'person', 'people')}, so there is nobody to describe."
    ages, sexes = kept["age"].dropna(), kept["sex"].fillna("unknown").str.lower().value_counts()
    age = (
        f"aged {ages.min():.0f} to {ages.max():.0f}, mean {ages.mean():.1f} ({len(ages)} known)"
        if len(ages)
        else "of unknown age"
    )
    return f"{count(len(kept), 'person', 'people')} kept: {age}; {', '.join(f'{n} {sex}' for sex, n in sexes.items())}."


@with_lock("recruit demographics")
def demographics(study: Study, researcher: Researcher, path: Path | None) -> list[Path]:
    """Describe the participants, from a downloaded export or else from Prolific, and write demographics.csv."""
    writing = about_to_write(study, "demographics")
    with original_database(study) as engine, tempfile.TemporaryDirectory() as scratch:
        if not path:
            campaign = Campaign.of(study, engine, researcher)
            if not isinstance(campaign.platform, Prolific):
                raise UserError("Only Prolific has demographics.")
            path = Path(scratch, "demographic-export.csv")
            path.write_bytes(campaign.platform.demographics(campaign.listing))
        table = demographics_of(screen_treatments(study, all_answers(study)), engine, read_demographics(path))
    researcher.tell(describe(table))
    with writing:
        return save_results(study.results_folder, {"demographics": table}, {})
