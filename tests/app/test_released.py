"""What a released version stored opens whole. ../shared/released has a folder for each release."""

import json
import shutil

import pandas as pd
import pytest

from client import Visitor
from howfar.analysis import Benchmark
from support import howfar, read_csv

PAPERS_MEASURES = ["rmse_m", "abs_rel", "delta1", "similarity", "similarity_full", "scale_r", "shear_y_r", "residual_r"]


@pytest.fixture
def released(shared, tmp_path):
    for name in ("study", "benchmark"):
        shutil.unpack_archive(shared.parent / "released" / "2a6cdc8" / f"{name}.zip", tmp_path)
    howfar("restore", shared.parent / "released" / "2a6cdc8" / "backup.zip", tmp_path / "restored")
    return tmp_path


def measures(path):
    return read_csv(path).set_index(["model", "condition"]).sort_index()[PAPERS_MEASURES]


@pytest.mark.parametrize("name", ["study", "restored"])
def test_a_study_keeps_its_people_and_scores_and_goes_on(released, name, connect):
    study, expected = released / name, measures(released / "study/results/scores.csv")
    status = json.loads(howfar("status", study, "--json"))
    assert (status["participants_finished"], status["answers"]) == (16, 1164)
    howfar("score", study)
    assert read_csv(study / "results/participants.csv")["kept"].sum() == 15
    pd.testing.assert_frame_equal(measures(study / "results/scores.csv"), expected, atol=1e-9)

    http = connect(study)
    assert Visitor(http, participant="scripted-014").state()["screens_saved"] == 5
    newcomer = Visitor(http, participant="newcomer")
    newcomer.put("comprehension/0", {"choice": "same"})
    assert newcomer.save(0).status_code == 200


def test_a_benchmark_keeps_its_people_and_the_papers_measures(released):
    folder = released / "benchmark"
    howfar("score", folder)
    assert read_csv(folder / "results/participants.csv")["kept"].tolist() == [True] * 15
    expected = measures(folder / "scores.csv")
    pd.testing.assert_frame_equal(measures(folder / "results/scores.csv"), expected, atol=1e-6)

    howfar("export", folder, released / "again")
    for each in (folder, released / "again"):
        result = Benchmark.load(each)["alike"]
        assert result.similarity == pytest.approx(expected.loc[("alike", "aligned"), "similarity"], abs=1e-6)
        assert result.beyond_compression in ("yes", "not shown")
