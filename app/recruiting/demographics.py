"""Who took part, from Prolific's export, under the names that the results use."""

import pandas as pd
from sqlalchemy import Engine

from howfar.analysis.messages import UserError, count
from howfar.analysis.scoring.people import People
from howfar.app.store.collected import recruited


def demographics_of(people: People, engine: Engine, exported: pd.DataFrame) -> pd.DataFrame:
    """Only for those whose answers are analysed."""
    with engine.connect() as connection:
        ids = recruited(connection)[["participant", "link_id"]]
    analysed = people.screening.participants[["participant", "kept"]].merge(ids)
    if not analysed["link_id"].isin(exported.index).any():
        raise UserError(f"Nobody in this export has finished {people.study.folder}. Is it another study's?")
    return analysed.join(exported, on="link_id").drop(columns="link_id")


def describe(table: pd.DataFrame) -> str:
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
