"""Images fill evenly, whoever drops out or is excluded."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from client import Visitor, enrol
from howfar.analysis.scoring.people import screen_study
from howfar.analysis.study import Study
from howfar.analysis.study.settings import Design, Settings
from howfar.app.collection.answers import all_answers
from howfar.app.collection.replacement import replace_excluded
from howfar.app.design.allocation import is_full, plan_visit
from howfar.app.store import enrolment
from support import change_setting, configure, howfar, make_study, query, read_csv, serving, wait_until, write_frames


@given(st.integers(0, 10**6), st.integers(1, 25), st.integers(1, 8), st.integers(1, 12), st.booleans())
def test_every_image_ends_between_the_target_and_two_more(seed, images, each, target, one_image_repels):
    rng, points = np.random.default_rng(seed), {str(image): list("abcd") for image in range(images)}
    settings, finished = Settings(design=Design(images_per_participant=each, raters_per_image=target)), Counter()
    while not is_full(points, finished, settings.design):
        wave = []  # all at work together, before anyone is known to have left
        while len(wave) < 40 and not is_full(points, held := sum(wave, finished), settings.design):
            wave.append(
                Counter(
                    {screen["image"] for screen in plan_visit(points, held, settings, rng) if screen["phase"] == "test"}
                )
            )
        for visit in wave:
            finished += visit if rng.random() > (0.7 if one_image_repels and "0" in visit else 0.3) else Counter()
    assert target <= min(finished[image] for image in points) <= max(finished.values()) <= target + 2


def test_a_launch_with_thirty_percent_drop_out_fills_evenly(tmp_path, either_database):
    settings = {
        "design__images_per_participant": 3,
        "design__raters_per_image": 8,
        "design__abandon_after_minutes": 0.06,
    }
    study = make_study(
        tmp_path / "study", write_frames(tmp_path / "frames", 10), design__points_per_image=6, **settings
    )
    finished = (
        "SELECT count(*) AS n FROM places JOIN visits ON id = visit_id WHERE finished_at IS NOT NULL GROUP BY image"
    )

    def filled():
        howfar("simulate", study, "--participants", 60, "--dropout", 0.3, "--concurrency", 6, "--url", server.url)
        return (query(study, finished)["n"] >= 8).sum() == 10

    with serving(study) as server:
        wait_until(filled, 90)
    assert query(study, finished)["n"].max() <= 10
    assert len(query(study, "SELECT id FROM visits WHERE finished_at IS NULL")) >= 5


def test_only_screen_frees_places_after_thirty_finishers_and_within_the_cap(study, either_database):
    def newcomers():
        return int(re.search(r"(\d+) finished", howfar("simulate", study, "--participants", 99, "--careless", 0.4))[1])

    change_setting(study, "raters_per_image", 24)  # 36 people, so at most 9 more
    howfar("simulate", study, "--participants", 29, "--careless", 0.2)
    assert "No places were freed" in howfar("screen", study)
    assert newcomers() == 7
    howfar("score", study, "--no-report")
    assert newcomers() == 0

    howfar("screen", study)
    excluded = set(read_csv(study / "results/participants.csv").query("not kept")["participant"])
    freed = {
        f"simulated-{number:05d}" for number in query(study, "SELECT id FROM visits WHERE released = 'excluded'")["id"]
    }
    assert freed <= excluded and len(freed) == min(9, len(excluded)) > 3
    recruited = newcomers()
    for _ in range(4):
        last = howfar("screen", study)
        recruited += newcomers()
    assert "would pass the cap of 9" in last
    assert len(freed) <= recruited <= 9


def test_nobody_is_replaced_before_others_have_judged_their_images(tmp_path):
    study = make_study(tmp_path / "study", write_frames(tmp_path / "frames", 40), design__points_per_image=6)
    configure(study, design__images_per_participant=1)
    howfar("simulate", study, "--participants", 50, "--careless", 0)
    assert "Pending, until more people have judged their images: 30" in howfar("screen", study)
    people = read_csv(study / "results/participants.csv")
    assert people["pending"].sum() == 30 and (people["pending"] != people["kept"]).all()
    assert query(study, "SELECT released FROM visits")["released"].isna().all()


def test_a_freed_place_is_taken_back_when_its_holder_is_kept_after_all(study, either_database):
    change_setting(study, "raters_per_image", 24)
    howfar("simulate", study, "--participants", 36, "--careless", 0.1)

    def freed():
        return set(query(study, "SELECT id FROM visits WHERE released = 'excluded'")["id"])

    howfar("screen", study)
    before = freed()
    configure(study, screening__fence="q1")
    assert "Gave back the places" in howfar("screen", study)
    excluded = read_csv(study / "results/participants.csv").query("not kept")["participant"]
    assert {int(name[-5:]) for name in excluded} == freed() < before


def test_a_fence_that_moves_to_and_fro_buys_no_more_than_the_cap(tmp_path):
    study = make_study(tmp_path / "study", write_frames(tmp_path / "frames", 12), design__points_per_image=6)
    configure(study, design__images_per_participant=1, design__raters_per_image=4, screening__replace_up_to=0.1)
    howfar("simulate", study, "--participants", 48, "--careless", 0)  # and the cap is 4
    people = screen_study(opened := Study.open(study), all_answers(opened))
    table = people.screening.participants

    def exclude_only(rows):
        verdicts = table.assign(kept=~table.index.isin(rows), pending=False)
        replace_excluded(replace(people, screening=replace(people.screening, participants=verdicts)))
        howfar("simulate", study, "--participants", 20, "--careless", 0)
        return len(query(study, "SELECT id FROM visits"))

    assert [exclude_only(rows) for rows in ([0, 1, 2], [5, 6, 7, 8], [9, 10, 11])] == [51, 52, 52]


@pytest.mark.usefixtures("either_database")
def test_a_flood_of_enrolments_is_slowed_but_nobody_enrolled_is_locked_out(study, connect, monkeypatch):
    monkeypatch.setattr(enrolment, "MAX_ENROLMENTS_PER_MINUTE", 3)
    http = connect(study)
    people = [Visitor(http, participant=name) for name in "abc"]
    assert [enrol(http, participant=name).status_code for name in "da"] == [429, 200]
    assert people[0].finish()["completion_code"]
