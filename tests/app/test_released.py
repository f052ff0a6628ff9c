"""What a released version stored opens whole, with the values that ../shared/released/README.md gives."""

import json
import shutil

import pandas as pd
import pytest

from client import Visitor
from howfar.analysis import Benchmark
from support import SHARED, howfar, need_shared, query, read_csv

pytestmark = pytest.mark.slow

RELEASE = SHARED.parent / "released" / "2a6cdc8"
PAPERS_MEASURES = ["rmse_m", "abs_rel", "delta1", "similarity", "similarity_full", "scale_r", "shear_y_r", "residual_r"]


@pytest.fixture
def released(tmp_path):
    need_shared(RELEASE, "the released files in ../shared/released")
    assert sorted(path.name for path in RELEASE.iterdir()) == ["backup.zip", "benchmark.zip", "study.zip"]
    for name in ("study", "benchmark"):
        shutil.unpack_archive(RELEASE / f"{name}.zip", tmp_path)
    howfar("restore", RELEASE / "backup.zip", tmp_path / "restored")
    return tmp_path


def measures(path):
    return read_csv(path).set_index(["model", "condition"]).sort_index()[PAPERS_MEASURES]


def counts(study):
    status = json.loads(howfar("status", study, "--json"))
    return status["images"], status["participants_finished"], status["answers"]


def who_is_kept(study):
    return read_csv(study / "results/participants.csv").set_index("participant")["kept"].to_dict()


@pytest.mark.parametrize("name", ["study", "restored"])
def test_a_study_keeps_its_people_and_scores(released, name):
    study, expected = released / name, measures(released / "study/results/scores.csv")
    kept_then = who_is_kept(released / "study")
    assert counts(study) == (8, 16, 1164)
    visits = query(study, "SELECT finished_at FROM visits WHERE kind = 'real'")
    assert (len(visits), visits["finished_at"].count()) == (15, 14)

    howfar("score", study)
    kept = who_is_kept(study)
    assert (sum(kept.values()), len(kept)) == (15, 16)
    assert kept == kept_then and {"lab-0", "lab-1"} < kept.keys()
    assert set(read_csv(study / "results/scores.csv").query("role == 'model'")["model"]) == {"alike", "inverse"}
    pd.testing.assert_frame_equal(measures(study / "results/scores.csv"), expected, atol=1e-9)


@pytest.mark.parametrize("name", ["study", "restored"])
def test_the_unfinished_visit_resumes_at_its_sixth_screen_and_new_people_take_part(released, name, connect):
    http = connect(study := released / name)
    returning = Visitor(http, participant="scripted-014")
    assert returning.state()["screens_saved"] == 5
    assert returning.save(6).status_code == 409
    assert returning.save(5).status_code == 200
    assert returning.state()["screens_saved"] == 6

    newcomer = Visitor(http, participant="newcomer")
    newcomer.put("comprehension/0", {"choice": "same"})
    for number, screen in enumerate(newcomer.visit["screens"]):
        typed = [str(screen["target"]["m"])] if "target" in screen else ["2", "3", "4", "5"]
        assert newcomer.save(number, typed=typed).status_code == 200
    assert newcomer.state()["completion_code"]
    assert counts(study) == (8, 17, 1164 + 4 + 4 * 16)  # the sixth screen, and the newcomer's four images


def test_a_benchmark_keeps_its_people_and_the_papers_measures(released):
    folder = released / "benchmark"
    howfar("score", folder)
    assert read_csv(folder / "results/participants.csv")["kept"].tolist() == [True] * 15
    expected = measures(folder / "scores.csv")
    pd.testing.assert_frame_equal(measures(folder / "results/scores.csv"), expected, atol=1e-6)
    pd.testing.assert_frame_equal(measures(released / "study/results/scores.csv"), expected, atol=1e-6)

    howfar("export", folder, released / "again")
    for each in (folder, released / "again"):
        benchmark = Benchmark.load(each)
        for model in ("alike", "inverse"):
            result, then = benchmark[model], expected.loc[model, "aligned"]
            assert (result.similarity, result.rmse_m) == pytest.approx((then["similarity"], then["rmse_m"]), abs=1e-6)
        assert benchmark["alike"].beyond_compression in ("yes", "not shown")


def test_a_benchmark_keeps_its_photographs(released):
    photographs = Benchmark.load(released / "benchmark").photographs
    assert len(photographs) == 8
    for path in photographs.values():
        assert path.read_bytes() == (released / "study/stimuli/images" / path.name).read_bytes()
