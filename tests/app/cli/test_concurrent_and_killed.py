"""Commands that run at once, or are killed half way."""

import subprocess
import sys

import pandas as pd
import pytest

from howfar.analysis.study import Study
from support import contents, howfar, read_csv

pytestmark = pytest.mark.slow

# Runs a command, and dies as `kill -9` would, just before its nth rename.
DIES_AT_A_RENAME = """
import itertools, os, sys
from howfar.app.cli import main
renames = itertools.count(1)
sys.addaudithook(lambda event, _: event == "os.rename" and next(renames) == int(sys.argv[1]) and os._exit(9))
main(sys.argv[2:])
"""


def start(*words, **options):
    return subprocess.Popen([sys.executable, "-m", "howfar.app", *map(str, words)], text=True, **options)


def killed(at_rename, *words):
    run = subprocess.run([sys.executable, "-B", "-c", DIES_AT_A_RENAME, *map(str, (at_rename, *words))])
    assert run.returncode == 9


def hidden(folder):
    return [path.name for path in folder.rglob(".*") if not path.name.startswith(".howfar-lock")]


@pytest.fixture
def answered(study, tmp_path):
    points = read_csv(study / "stimuli/points.csv")
    people = [points.assign(participant=f"person{n}", distance_m=points["truth_m"] + n / 9) for n in range(9)]
    pd.concat(people).to_csv(tmp_path / "answers.csv")
    howfar("import", "responses", study, tmp_path / "answers.csv")
    return study


def test_six_forgets_at_once_remove_six_people(answered):
    with Study.open(answered).locked("a test"):
        runs = [start("forget", answered, f"person{n}", stderr=subprocess.PIPE) for n in range(6)]
        assert all(run.stderr.readline().startswith("Waiting for a test (process ") for run in runs)
        assert "9 participants finished" in howfar("status", answered)  # reading waits for nobody
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0] * 6
    (table,) = answered.glob("responses/*.csv")
    assert set(read_csv(table)["participant"]) == {"person6", "person7", "person8"}
    assert len((answered / "responses/forgotten.txt").read_text().split()) == 6


@pytest.mark.parametrize("rename", [1, 4, 5])  # within the draft; before the old folder moves; between the two moves
def test_a_killed_prepare_is_undone_by_the_next_command(study, frames, rename):
    before = contents(study)
    killed(rename, "prepare", study, frames, "--depth-scale", 1000, "--sample", 2)
    assert hidden(study) and (study / "stimuli").exists() == (rename < 5)
    assert '"images": 3' in howfar("status", study, "--json")
    assert hidden(study) == []
    assert "Waiting" not in howfar("prepare", study, frames, "--depth-scale", 1000)
    assert contents(study) == before


def test_forget_reaches_what_killed_commands_left(answered):
    howfar("screen", answered)
    (answered / "responses/.answers-0a1b2c3d.csv.0a1b2c3d").write_text("person3, as version 0.1 left them")
    (own := answered / ".env.20261231").write_text("the researcher's own")
    howfar("backup", answered, answered / "backups/kept.zip")
    for words in (["screen"], ["backup", answered / "backups/cut-short.zip"]):
        killed(1, words[0], answered, *words[1:])
    assert "backups/kept.zip" in howfar("forget", answered, "person3")
    assert hidden(answered) == [own.name]
    assert not any(b"person3" in content for content in contents(answered).values())


def test_a_killed_restore_or_init_leaves_nothing_in_the_way(answered, tmp_path):
    howfar("backup", answered, tmp_path / "backup.zip")
    (parent := tmp_path / "new").mkdir()
    for words in (["restore", tmp_path / "backup.zip", parent / "a"], ["init", parent / "b", "--from", answered]):
        killed(1, *words)
        howfar(*words)
    assert sorted(path.name for path in parent.iterdir()) == ["a", "b"]
