"""What a released version stored opens whole, with the values that ../shared/released/README.md gives."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from client import Visitor
from howfar.analysis import Benchmark
from support import SHARED, howfar, need_shared, query, read_csv

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quick_pdfs")]

RELEASES = SHARED.parent / "released"
PAPERS_MEASURES = ["rmse_m", "abs_rel", "delta1", "similarity", "similarity_full", "scale_r", "shear_y_r", "residual_r"]
ROUNDED = 1e-6  # a benchmark's tables have six decimals
REVERSED = "baseline/image-height"  # in inverted pictures, where alignment used to turn it round
TESTS_AND_NOTES = ["p", "q", "stars", "similarity_curved_q", "note"]

study_and_backup = pytest.mark.parametrize("name", ["study", "restored"])


def unpack(release, folder):
    """Put a release's files in `folder`, as study/, benchmark/, and restored/ from its backup."""
    need_shared(RELEASES / release, "the released files in ../shared/released")
    assert sorted(path.name for path in (RELEASES / release).iterdir()) == ["backup.zip", "benchmark.zip", "study.zip"]
    for name in ("study", "benchmark"):
        shutil.unpack_archive(RELEASES / release / f"{name}.zip", folder)
    howfar("restore", RELEASES / release / "backup.zip", folder / "restored")
    return folder


def measures(path):
    return read_csv(path).set_index(["model", "condition"]).sort_index()[PAPERS_MEASURES]


def counts(study):
    status = json.loads(howfar("status", study, "--json"))
    return status["images"], status["participants_finished"], status["answers"]


def visits_begun_and_finished(study):
    visits = query(study, "SELECT finished_at FROM visits WHERE kind = 'real'")
    return len(visits), visits["finished_at"].count()


def who_is_kept(study):
    return read_csv(study / "results/participants.csv").set_index("participant")["kept"].to_dict()


def assert_same_table(path, stored, atol):
    """Every stored row and column is still there, with its values, but for what the changelog says has moved."""
    stored = read_csv(stored)
    found = read_csv(path)[stored.columns]
    if path.name == "treatments.csv":  # of its measures, only the exponent is defined as it was
        found, stored = (
            each.query("measure == 'compression'").iloc[:, :3].reset_index(drop=True) for each in (found, stored)
        )
    assert len(found) == len(stored)
    if path.name == "effects.csv":  # effects are now taken in logarithms
        assert found["effect_similarity"].tolist() == pytest.approx(
            stored["effect_similarity"].tolist(), abs=0.1, nan_ok=True
        )
        return
    if path.parent.name == "inverted":
        if path.name == "error_space.csv":
            return  # every place in it depends on the reversed baseline
        found, stored = (each[~stored.eq(REVERSED).any(axis=1)] for each in (found, stored))
    ends = stored.filter(regex="(^|_)(low|high|shuffled)($|_)").columns  # intervals and shuffles are drawn anew
    exact = stored.columns.difference([*ends, *TESTS_AND_NOTES, "retest_r"])  # which now spans a person's treatments
    np.testing.assert_allclose(found[ends].astype(float), stored[ends].astype(float), atol=0.02, err_msg=str(path))
    known = found[exact].where(stored[exact].notna() | (exact != "rmse_common_m"))  # absolute rows now have it too
    pd.testing.assert_frame_equal(known, stored[exact], atol=atol, rtol=0, check_dtype=False, obj=str(path))


def unreversed(scores):
    return scores.drop(REVERSED, level="model")


def resume_at_the_sixth_screen(http, participant):
    returning = Visitor(http, participant=participant)
    assert returning.state()["screens_saved"] == 5
    assert returning.save(6).status_code == 409
    assert returning.save(5).status_code == 200
    assert returning.state()["screens_saved"] == 6


def take_part(http):
    newcomer = Visitor(http, participant="newcomer")
    newcomer.put("comprehension/0", {"choice": "same"})
    for number, screen in enumerate(newcomer.visit["screens"]):
        typed = [str(screen["target"]["m"])] if "target" in screen else ["2", "3", "4", "5"]
        assert newcomer.save(number, typed=typed).status_code == 200
    assert newcomer.state()["completion_code"]


def assert_gives_scores(benchmark, expected, models):
    for model in models:
        result, then = benchmark[model], expected.loc[model, "aligned"]
        assert (result.similarity, result.rmse_m) == pytest.approx((then["similarity"], then["rmse_m"]), abs=ROUNDED)


def assert_has_photographs(benchmark, folder):
    assert len(benchmark.photographs) == 8
    for path in benchmark.photographs.values():
        assert path.read_bytes() == (folder / path.name).read_bytes()


class TestRelease2a6cdc8:
    """One set of pictures, with scripted visits and two imported people."""

    @pytest.fixture
    def released(self, tmp_path):
        return unpack("2a6cdc8", tmp_path)

    @study_and_backup
    def test_a_study_keeps_its_people_and_scores(self, released, name):
        study, expected = released / name, measures(released / "study/results/scores.csv")
        kept_then = who_is_kept(released / "study")
        assert counts(study) == (8, 16, 1164)
        assert visits_begun_and_finished(study) == (15, 14)

        howfar("score", study, *(["--no-report"] if name == "restored" else []))  # which would be the same report
        kept = who_is_kept(study)
        assert (sum(kept.values()), len(kept)) == (15, 16)
        assert kept == kept_then and {"lab-0", "lab-1"} < kept.keys()
        assert set(read_csv(study / "results/scores.csv").query("role == 'model'")["model"]) == {"alike", "inverse"}
        pd.testing.assert_frame_equal(measures(study / "results/scores.csv"), expected, atol=1e-9)

    @study_and_backup
    def test_the_unfinished_visit_resumes_at_its_sixth_screen_and_new_people_take_part(self, released, name, connect):
        http = connect(study := released / name)
        resume_at_the_sixth_screen(http, "scripted-014")
        take_part(http)
        assert counts(study) == (8, 17, 1164 + 4 + 4 * 16)  # the sixth screen, and the newcomer's four images

    def test_a_benchmark_keeps_its_people_and_the_papers_measures(self, released):
        folder = released / "benchmark"
        howfar("score", folder)
        assert read_csv(folder / "results/participants.csv")["kept"].tolist() == [True] * 15
        expected = measures(folder / "scores.csv")
        pd.testing.assert_frame_equal(measures(folder / "results/scores.csv"), expected, atol=ROUNDED)
        pd.testing.assert_frame_equal(measures(released / "study/results/scores.csv"), expected, atol=ROUNDED)

        howfar("export", folder, released / "again")
        for each in (folder, released / "again"):
            benchmark = Benchmark.load(each)
            assert_gives_scores(benchmark, expected, ["alike", "inverse"])
            assert benchmark["alike"].beyond_compression == "yes"

    def test_a_benchmark_keeps_its_photographs(self, released):
        assert_has_photographs(Benchmark.load(released / "benchmark"), released / "study/stimuli/images")


class TestReleaseC3636d3:
    """Upright and inverted pictures within people, and a benchmark with a split."""

    MODELS = ("alike", "unlike")
    TREATMENTS = (("upright", "."), ("inverted", "treatments/inverted"))  # and their places in results/ or stimuli/

    @pytest.fixture
    def released(self, tmp_path):
        """The study's results are moved to stored/, so that no old file can pass for a new one."""
        unpack("c3636d3", tmp_path)
        (tmp_path / "study/results").rename(tmp_path / "stored")
        return tmp_path

    def assert_is_the_released_benchmark(self, benchmark, released):
        assert list(benchmark.treatments) == ["upright", "inverted"]
        for treatment, place in self.TREATMENTS:
            treated = benchmark.under(treatment)
            assert_gives_scores(treated, measures(released / "stored" / place / "scores.csv"), self.MODELS)
            assert_has_photographs(treated, released / "study/stimuli" / place / "images")
            assert set(treated.split("test").points["image"]) == {"0001", "0006", "0007"}
            assert set(treated.split("train").points["image"]) == {"0000", "0002", "0003", "0004", "0005"}

    @study_and_backup
    def test_a_study_keeps_its_people_and_scores_under_both_treatments(self, released, name):
        study = released / name
        assert counts(study) == (8, 30, 1932)
        assert visits_begun_and_finished(study) == (31, 30)

        howfar("score", study, "--no-report")
        kept = who_is_kept(study)
        assert (sum(kept.values()), len(kept)) == (28, 30)
        for _, place in self.TREATMENTS:
            found, stored = (
                measures(folder / place / "scores.csv") for folder in (study / "results", released / "stored")
            )
            pd.testing.assert_frame_equal(unreversed(found), unreversed(stored), atol=1e-9, rtol=0)
        inverted = read_csv(study / "results/treatments/inverted/scores.csv").set_index("model")
        assert inverted.loc[REVERSED, "images_reversed"] == 8
        scale = read_csv(study / "results/treatments.csv").query("measure == 'scale'").set_index("treatment")
        assert scale.loc["inverted", "value"] / scale.loc["upright", "value"] == pytest.approx(0.9, abs=0.02)
        assert scale.loc["inverted", "q"] < 0.05

    def test_launch_knows_its_consent_for_the_example(self, study, site, tmp_path):
        shutil.copy(unpack("c3636d3", tmp_path / "released") / "study/consent.md", study), site.restart()
        assert "is still howfar's example" in howfar("recruit", "launch", study, "--yes", "--places", 1)
        (study / "consent.md").write_text("Our own words.", encoding="utf-8"), site.restart()
        assert "example" not in howfar("recruit", "launch", study, "--yes", "--places", 2)

    def test_a_study_gives_a_report(self, released):
        howfar("score", released / "study")
        assert "inverted" in (released / "study/results/report.html").read_text(encoding="utf-8")

    @study_and_backup
    def test_a_study_gives_the_numbers_of_every_stored_table(self, released, name):
        howfar("score", released / name, "--no-report")
        tables = [path.relative_to(released / "stored") for path in (released / "stored").rglob("*.csv")]
        assert len(tables) == 24
        for table in tables:
            assert_same_table(released / name / "results" / table, released / "stored" / table, atol=1e-9)

    @study_and_backup
    def test_the_unfinished_visit_resumes_at_its_sixth_screen_and_new_people_take_part(self, released, name, connect):
        http = connect(study := released / name)
        resume_at_the_sixth_screen(http, "scripted-030")
        take_part(http)
        assert counts(study) == (8, 31, 1932 + 4 + 4 * 16)  # the sixth screen, and the newcomer's four images

    @study_and_backup
    def test_trials_has_every_answer_and_shows_that_inversion_shortens_distance_by_a_tenth(self, released, name):
        howfar("trials", released / name)
        trials = read_csv(released / name / "results/trials.csv")
        assert (len(trials), trials["participant"].nunique()) == (2357, 31)
        analysed = trials.query("kept and usable")
        stored = read_csv(released / "stored/participants.csv")
        assert set(analysed["participant"]) == set(stored.query("kept")["participant"])
        log_ratio = np.log(analysed["distance_m"] / analysed["truth_m"]).groupby(analysed["treatment"]).mean()
        assert np.exp(log_ratio["inverted"] - log_ratio["upright"]) == pytest.approx(0.9, abs=0.02)

    @pytest.mark.parametrize("name", ["study", "restored", "benchmark"])
    def test_an_export_has_the_released_answers_split_treatments_photographs_and_scores(self, released, name):
        howfar("export", released / name, released / "again", "--photographs")
        for table in ("responses/answers.csv", "reference.csv", "split.csv"):
            assert_same_table(released / "again" / table, released / "benchmark" / table, atol=ROUNDED)
        self.assert_is_the_released_benchmark(Benchmark.load(released / "again"), released)

    def test_a_benchmark_gives_its_published_scores_from_the_command(self, released):
        folder = released / "benchmark"
        howfar("score", folder, "--no-report")
        assert list(who_is_kept(folder).values()) == [True] * 28
        for table in ("scores.csv", "reference.csv", "treatments.csv", "effects.csv"):
            assert_same_table(folder / "results" / table, folder / table, atol=ROUNDED)
        inverted = "treatments/inverted/scores.csv"
        found, stored = measures(folder / "results" / inverted), measures(released / "stored" / inverted)
        pd.testing.assert_frame_equal(unreversed(found), unreversed(stored), atol=ROUNDED)

    def test_a_benchmark_keeps_its_split_treatments_photographs_and_published_scores_in_python(self, released):
        benchmark = Benchmark.load(released / "benchmark")
        self.assert_is_the_released_benchmark(benchmark, released)
        assert_gives_scores(benchmark, measures(released / "benchmark/scores.csv"), self.MODELS)

    def test_a_published_models_values_score_the_same_when_given_anew(self, released):
        folder = released / "benchmark"
        upright, inverted = (
            read_csv(folder / "predictions" / place / "alike-c0bd51/values.csv")[["image", "point", "value"]]
            for _, place in self.TREATMENTS
        )
        result = Benchmark.load(folder).score(upright, kind="metric", name="anew", treated={"inverted": inverted})
        for treatment, place in self.TREATMENTS:
            found = result.under(treatment)
            then = measures(released / "stored" / place / "scores.csv").loc["alike", "aligned"]
            assert (found.similarity, found.rmse_m) == pytest.approx((then["similarity"], then["rmse_m"]), abs=ROUNDED)
