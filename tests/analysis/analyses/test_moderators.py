"""moderators.csv, against planted effects, plain sums, and real people."""

import numpy as np
import pandas as pd
import pytest

from howfar.analysis.analyses.moderators import moderator_table
from howfar.analysis.people.answers import Answers
from howfar.analysis.people.screened import screen_treatments
from howfar.analysis.study import Study
from howfar.analysis.study.settings import Question
from howfar.analysis.study.stimuli import Manifest, Stimuli
from oracle import random_answers, random_points
from support import howfar, read_csv

PEOPLE = 40
POINTS = random_points(np.random.default_rng(0), [8] * 12)


def crowd():
    """Simulated people who see the truth, with noise of 0.1. `person` numbers them."""
    rows = random_answers(np.random.default_rng(1), POINTS, POINTS["truth_m"], people=PEOPLE)
    return rows.merge(POINTS[["image", "point", "truth_m"]]).assign(
        person=lambda r: r["participant"].str[1:].astype(int)
    )


def moderators(folder, rows, questions=(), **changes):
    study = Study.create(folder, changes={"scale.max_m": "1000", "screening.fence": "none", **changes})
    study = Study(folder, study.settings.model_copy(update={"questions": list(questions)}))
    Stimuli(study.stimuli_folder, POINTS, Manifest(distance="depth", layout="test")).write()
    answers = Answers(rows, simulated=True)
    return moderator_table(answers, screen_treatments(study, answers)).set_index(["moderator", "level", "measure"])


def found(table):
    return set(table.index[table["q"] < 0.05])


def test_each_planted_effect_is_found_under_its_own_moderator(tmp_path):
    rows = crowd()
    feet, near, small = (rows["person"] // step % 2 == 1 for step in (1, 2, 4))
    ratio = (rows["distance_m"] / rows["truth_m"]) ** np.where(small, 2, 1) * np.where(feet, 0.7, 1)
    bend = (rows["truth_m"] / np.exp(np.log(POINTS["truth_m"]).mean())) ** np.where(near, -0.2, 0)
    rows = rows.assign(distance_m=rows["truth_m"] * ratio * bend, typed_unit=np.where(feet, "ft", "m"), method="drag")
    display = {"card": "True", "blind_spot": "measured", "px_per_mm": 4, "screen_height_px": 900}
    rows = rows.assign(
        **display, viewing_distance_cm=np.where(near, 45, 60), screen_width_px=np.where(small, 1200, 2400)
    )
    table = moderators(tmp_path, rows)
    expected = {
        ("unit", "feet", "scale"): 0.7,
        ("viewing distance", "60 cm or more", "compression"): 0.2,
        ("screen size", "20 inches or more", "noise"): 0.5,
    }
    assert found(table) == set(expected)
    assert table.loc[list(expected), "difference"].tolist() == pytest.approx(list(expected.values()), abs=0.03)
    plain = np.exp(np.log(rows["distance_m"] / rows["truth_m"])[feet].mean())
    assert table.loc[("unit", "feet", "scale"), ["value", "people"]].tolist() == pytest.approx([plain, PEOPLE / 2])
    assert "input method" not in table.index


def test_assumed_displays_small_groups_and_free_text_get_no_rows(tmp_path):
    rows = crowd()
    person = rows["person"]
    rows = rows.assign(
        card=np.where(person < 20, "True", "False"),
        blind_spot=np.where(person < 10, "measured", "skipped"),
        viewing_distance_cm=np.where(person < 10, 45, 65),
        **{"px_per_mm": 4, "screen_height_px": 900, "screen_width_px": np.where(person < 20, 1200, 2400)},
        reply_glasses=np.select([person < 4, person < 9, person < 20], ["Contacts", "Yes", "my own words"], "No"),
        reply_comments=np.where(person < 20, "fine", "dull"),
    )
    questions = (
        Question(name="Glasses", text="?", choices=["Yes", "No", "Contacts"]),
        Question(name="comments", text="?"),
    )
    people = moderators(tmp_path, rows, questions)["people"].droplevel("measure").to_dict()
    assert people == {("reply to Glasses", "Yes"): 5, ("reply to Glasses", "No"): 20}


def test_order_is_within_people_and_repeats_do_not_quieten_the_first_half(tmp_path):
    rows, rng = crowd(), np.random.default_rng(2)
    rows["trial"] = rows.groupby("person")["image"].transform(lambda own: rng.permutation(12)[pd.factorize(own)[0]])
    rows["distance_m"] *= np.where(rows["trial"] >= 6, 1.03, 1)
    again = rows[rows["trial"] < 6].assign(trial=99, phase="repeat")
    again["distance_m"] = again["truth_m"] * rng.lognormal(0, 0.1, len(again))
    rows = pd.concat([rows.assign(phase="test"), again])
    rows["distance_m"] *= rng.lognormal(0, 0.4, PEOPLE)[rows["person"]]  # this would hide 3%, between people
    table = moderators(tmp_path, rows)
    assert found(table) == {("order of trials", "second half", "scale")}
    assert table.loc[("order of trials", "second half", "scale"), "difference"] == pytest.approx(1.03, abs=0.01)


@pytest.mark.parametrize("in_feet", [np.r_[:4, 20:36], np.r_[20:40]], ids=["mostly", "wholly"])
def test_a_treatment_does_not_pass_for_the_unit_that_goes_with_it(tmp_path, in_feet):
    rows = crowd()
    treated = rows["person"] >= 20
    changed = 0.5 * rows["truth_m"] ** 0.7 * (rows["distance_m"] / rows["truth_m"]) ** 3
    rows = rows.assign(
        distance_m=rows["distance_m"].mask(treated, changed),
        treatment=np.where(treated, "b", "a"),
        typed_unit=np.where(rows["person"].isin(in_feet), "ft", "m"),
    )
    table = moderators(tmp_path, rows, treatments='[{name = "a"}, {name = "b"}]')
    assert not found(table)
    values = table["value"].droplevel("moderator")
    assert values["feet"].tolist() == pytest.approx(values["metres"].tolist(), rel=0.06)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "columns", "said"),
    [
        ("photos_mturk", ["distance_m=estimate_m"], "is “feet”, the scale is 0.92 of the truth against 0.64"),
        (
            "renders_prolific_unscreened",
            ["distance_m=estimate_as_typed", "unit=unit_chosen"],
            "is “metres”, the scale is 0.74 of the truth against 1.10",
        ),
    ],
)
def test_real_people_give_less_in_feet(shared, tmp_path, name, columns, said):
    howfar("init", study := tmp_path / "study", "--set", "analysis.splits=10")
    mapping = [f"--column={pair}" for pair in ("image=stimulus", "truth_m=actual_depth_m", *columns)]
    howfar("import", "responses", study, shared / "human" / f"{name}.csv", *mapping)
    assert said in howfar("score", study, "--no-report")
    scales = read_csv(study / "results/moderators.csv").query("measure == 'scale'").set_index("level")
    # The values of ../shared/reference/statistics.md.
    expected = {"photos_mturk": [0.636, 149, 0.913, 17]}.get(name, [0.741, 38, 1.106, 592])
    assert scales.loc[["feet", "metres"], ["value", "people"]].stack().tolist() == pytest.approx(expected, abs=0.006)
