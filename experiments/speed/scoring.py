"""Scoring from Python, at the paper's size. Run: python -m howfar.experiments.speed.scoring"""

import tempfile
import time
import timeit
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from howfar.analysis import Benchmark
from howfar.analysis.analyses.results import score_study
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.split_half import SplitHalves
from howfar.analysis.people.sources import gather
from howfar.analysis.study import Study
from howfar.experiments.simulated import PAPER_IMAGES, PAPER_MODELS, simulated_study
from howfar.experiments.speed.measure import begin_table, row, run_howfar

REPEATS = 3
PINGOUIN_CALLS = 300


def similarity_seconds(study: Study) -> tuple[float, float]:
    """The seconds that similarity takes in howfar, and in a loop over pingouin.

    howfar's time covers everything from the kept answers to both similarities and their intervals. pingouin's time is
    scaled up from a sample of its calls.
    """
    import pingouin

    results, times = score_study(study, gather(study)), []
    estimators = results.aligned
    for _ in range(REPEATS):
        start = time.perf_counter()
        split_half = SplitHalves(results.people.reference, study.settings.design.distance, study.settings.analysis)
        again = Estimators(split_half, estimators.at_other_fences, estimators.members, "aligned")
        _ = [likeness.scores.margin for likeness in again.likeness.values()]
        times.append(time.perf_counter() - start)

    halves = estimators.split_half.halves("aligned", splits=1)
    samples = [
        pd.DataFrame(
            {"model": estimators.others[image, 0], "half": halves[image, 0], "z": estimators.grid.truth[image, 0]}
        )
        for image in np.flatnonzero(np.isfinite(halves[:, 0, 0]))[:PINGOUIN_CALLS]
    ]
    start = time.perf_counter()
    for sample in samples:
        pingouin.partial_corr(sample, "model", "half", "z")
    calls = PAPER_IMAGES * PAPER_MODELS * 2 * study.settings.analysis.splits
    return median(times), (time.perf_counter() - start) / len(samples) * calls


def one_more_model(folder: Path) -> tuple[float, float]:
    """The seconds to load a benchmark, and to score and print a model's point values."""
    start = time.perf_counter()
    benchmark = Benchmark.load(folder)
    loading, disparities = time.perf_counter() - start, benchmark.points["y"].to_numpy()
    return loading, median(timeit.repeat(lambda: repr(benchmark.score(disparities, "disparity")), number=1, repeat=21))


def main() -> None:
    """Print the table of the time that scoring takes."""
    begin_table()
    # Studies are built in another process, since a child inherits its parent's peak memory.
    with tempfile.TemporaryDirectory() as folder, get_context("spawn").Pool(1) as pool:
        paper = pool.apply(simulated_study, (Path(folder, "paper"),))
        ours, theirs = pool.apply(similarity_seconds, (paper,))
        row(f"Similarity of {PAPER_MODELS} models", f"{ours:.2f} s", "1.5 s")
        row(
            "Times faster than a loop over pingouin",
            f"{theirs / ours:,.0f} (its loop: {theirs / 3600:.0f} h)",
            "10,000",
        )
        run_howfar("export", paper.folder, exported := Path(folder, "exported"))
        loading, scoring = pool.apply(one_more_model, (exported,))
        row("`Benchmark.score`, on point values", f"{1000 * scoring:.0f} ms, after {loading:.1f} s to load", "50 ms")


if __name__ == "__main__":
    main()
