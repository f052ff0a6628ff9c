"""`howfar import responses`."""

import json

import numpy as np
import pytest

from oracle import random_answers
from support import howfar, read_csv, refused


@pytest.fixture
def points(study):
    return read_csv(study / "stimuli/points.csv")


@pytest.fixture
def answers(points):
    return random_answers(np.random.default_rng(0), points, points["truth_m"], people=6)


def saved(table, path):
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False)
    return path


def status(study):
    return json.loads(howfar("status", study, "--json"))


def test_importing_twice_or_a_longer_export_doubles_nothing(study, answers, tmp_path):
    howfar("import", "responses", study, saved(answers[:96], tmp_path / "monday.csv"))
    assert "Left out 2 participants" in howfar("import", "responses", study, saved(answers, tmp_path / "friday.csv"))
    howfar("import", "responses", study, tmp_path / "friday.csv")
    assert (status(study)["participants_finished"], status(study)["answers"]) == (6, len(answers))


def test_two_labs_that_reuse_ids_are_not_merged(study, answers, tmp_path):
    howfar("import", "responses", study, saved(answers, tmp_path / "a/answers.csv"))
    other = saved(answers.assign(distance_m=3), tmp_path / "b/answers.csv")
    assert "different answers for participant p00" in refused(study, "import", "responses", study, other)


def test_units_convert_row_by_row(study, answers, tmp_path):
    table = (
        answers[:3].assign(distance_m=[10, 10, 250], unit=["Feet", "m", "cm"]).rename(columns={"distance_m": "Guess"})
    )
    howfar("import", "responses", study, saved(table, tmp_path / "a.csv"), "--column", "distance_m=guess")
    assert read_csv(next(study.glob("responses/*")))["distance_m"].tolist() == pytest.approx([3.048, 10, 2.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": "1"}, "line 2: the study has no image 1 with a point 0. Its ids are text, like image 0000"),
        ({"participant": ""}, "line 2: participant is empty"),
        ({"distance_m": "5 or 6"}, "line 2: distance_m '5 or 6' is not a number"),
        ({"distance_m": 500}, "times the true distance in metres"),
        ({"unit": "paces"}, "line 2: the unit 'paces'"),
        ({"Units": "ft"}, "add --column unit=units"),
        ({"unit_chosen": "feet"}, "add --column unit=unit_chosen"),
        ({"truth_m": 30}, "line 2: truth_m is 30, but image 0000, point 0 has another"),
    ],
)
def test_bad_answers_are_refused(study, answers, tmp_path, change, message):
    assert message in refused(study, "import", "responses", study, saved(answers.assign(**change), tmp_path / "a.csv"))


def test_imported_answers_hold_the_points_still(study, frames, answers, tmp_path):
    howfar("import", "responses", study, saved(answers, tmp_path / "a.csv"))
    assert "cannot be changed" in refused(study, "prepare", study, frames, "--depth-scale", 1000, "--sample", 1)


@pytest.mark.slow
def test_names_stay_text_in_results(study, points, answers, tmp_path):
    name = "=<script>$\\bad{$</script>"
    answers.loc[answers["participant"] == "p00", ["participant", "distance_m"]] = [name, 5]
    howfar("import", "responses", study, saved(answers, tmp_path / "a.csv"))
    table = points.assign(model=f"../{name}", kind="Depth", value=points["truth_m"] ** 0.6)
    howfar("import", "predictions", study, saved(table, tmp_path / "m.csv"))
    howfar("score", study)
    assert "'" + name in read_csv(study / "results/participants.csv")["participant"].tolist()
    assert "<script>$" not in (report := (study / "results/report.html").read_text())
    assert "../=&lt;script&gt;" in report
    assert len(list(study.glob("predictions/*/model.json"))) == 1


def test_a_spreadsheet_that_drops_leading_zeros_doubles_nothing(points, answers, tmp_path):
    table, study = answers.merge(points).assign(participant=lambda rows: rows["participant"].str[1:]), tmp_path / "new"
    howfar("init", study)
    howfar("import", "responses", study, saved(table, tmp_path / "a.csv"))
    assert "has no image 0 with" in refused(
        study, "import", "responses", study, saved(table.astype({"image": int}), tmp_path / "b.csv")
    )
    howfar("import", "responses", study, saved(table.astype({"participant": int, "point": float}), tmp_path / "c.csv"))
    assert status(study)["answers"] == len(answers)
    assert "as real" in refused(study, "import", "responses", study, tmp_path / "a.csv", "--simulated")


@pytest.mark.parametrize("name", ["Distance (ft)", "distance_ft_est", "Distance in feet away"])
def test_a_unit_in_the_heading_is_honoured(study, answers, tmp_path, name):
    table = answers.assign(distance_m=10).rename(columns={"distance_m": name})
    howfar("import", "responses", study, saved(table, tmp_path / "a.csv"), "--column", f"distance_m={name}")
    assert set(read_csv(next(study.glob("responses/*")))["distance_m"]) == {3.048}


def test_points_saved_by_a_spreadsheet_are_refused(study, points):
    saved(points.astype({"image": int}), study / "stimuli/points.csv")
    assert "lost leading zeros" in refused(study, "serve", study, "--port", 0)
    saved(points.drop(columns="truth_m"), study / "stimuli/points.csv")
    assert "truth_m above 0" in refused(study, "status", study)


def test_answers_in_metres_already_are_not_converted_twice(study, answers, tmp_path):
    table = answers.assign(distance_m=3, unit_chosen="feet").rename(columns={"distance_m": "estimate_m"})
    command = ("import", "responses", study, saved(table, tmp_path / "a.csv"), "--column", "distance_m=estimate_m")
    assert "estimate_m names another" in refused(study, *command, "--column", "unit=unit_chosen")
    howfar(*command)
    assert set(read_csv(next(study.glob("responses/*")))["distance_m"]) == {3}
