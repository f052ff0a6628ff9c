"""Which of an imported table's columns are stored and written out, and ids that a spreadsheet would run."""

import pandas as pd

from howfar.analysis import Benchmark
from support import configure, howfar, make_study, read_csv, refused, write_frames

PRIVATE = {"Name": "a name", "Phone": "a number", "Date of birth": "a birthday", "StartDate": "a time of day"}


def answers(study, people=range(6)):
    points = read_csv(study / "stimuli/points.csv")
    wobble = points.index.to_series()
    return pd.concat(
        points[["image", "point"]].assign(participant=f"s{n}", distance_m=points["truth_m"] + wobble * (n + 1) % 7 / 9)
        for n in people
    )


def holds_nothing_private(*folders):
    text = "".join(path.read_text() for folder in folders for path in folder.rglob("*.csv"))
    return not any(value in text for value in PRIVATE.values())


def test_only_the_columns_that_are_used_or_asked_for_are_stored(study, tmp_path):
    rows = answers(study).assign(**PRIVATE, Hand="left", phase="main", trial=3, trial_index=4, unit="m")
    rows.to_csv(path := tmp_path / "answers.csv", index=False)
    assert "no column hands for --keep" in refused(study, "import", "responses", study, path, "--keep", "hands")
    said = howfar("import", "responses", study, path, "--keep", "HAND", "--keep", "phase")
    assert "does not use: name, phone, date_of_birth, startdate. " in said
    assert "Left out" not in howfar("trials", study)
    first = read_csv(study / "results/trials.csv").iloc[0]
    assert first[["hand", "imported_phase", "imported_trial", "trial_index", "typed_unit"]].tolist() == [
        *("left", "main", 3, 4, "m")
    ]
    assert holds_nothing_private(study)


def test_columns_that_an_earlier_version_stored_come_out_only_when_asked_for(study, tmp_path):
    howfar("init", lab := tmp_path / "lab", "--from", study)
    for folder, people in ((study, range(3)), (lab, range(3, 6))):
        (folder / "responses").mkdir()
        rows = answers(study, people).assign(source="people", name=PRIVATE["Name"], hand="left")
        rows.to_csv(folder / "responses/old-0a1b2c3d.csv", index=False)
    howfar("forget", study, "s0")  # which writes the file again
    assert "does not use: name, hand. " in howfar("trials", study)
    assert "hand" not in read_csv(study / "results/trials.csv")
    both = tmp_path / "both"
    assert "does not use: name. " in howfar("merge", both, study, lab, "--keep", "hand")
    howfar("trials", study, "--keep", "hand"), howfar("trials", both)
    assert [set(read_csv(each / "results/trials.csv")["hand"]) for each in (study, both)] == [{"left"}] * 2
    assert holds_nothing_private(study / "results", both)


def test_an_export_is_read_back_despite_its_apostrophes_and_without_the_forgotten(tmp_path):
    frames = write_frames(tmp_path / "frames")
    for kind in ("image", "depth"):
        (frames / kind / "0000.png").rename(frames / kind / "-left.png")
    study = make_study(tmp_path / "study", frames, analysis__splits=4)
    configure(study, screening__fence="none")
    answers(study).to_csv(tmp_path / "answers.csv", index=False)
    howfar("import", "responses", study, tmp_path / "answers.csv"), howfar("export", study, out := tmp_path / "out")
    points = read_csv(out / "stimuli/points.csv")
    assert "'-left" in set(points["image"])
    values = points[["image", "point"]].assign(model="m", kind="metric", value=points["truth_m"])
    values.to_csv(tmp_path / "values.csv", index=False)
    assert "m (metric): 48 points" in howfar("import", "predictions", out, tmp_path / "values.csv")
    assert Benchmark.load(out).score(values, kind="metric").table["rmse_m"].iloc[0] < 1e-6
    howfar("forget", study, "s2"), howfar("init", copy := tmp_path / "copy", "--from", study)
    said = howfar("import", "responses", copy, out / "responses/answers.csv")
    assert "from 5 participants" in said and "Left out 1 participant whom" in said
