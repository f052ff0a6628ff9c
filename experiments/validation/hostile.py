"""False findings, power and the coverage of intervals, in simulated worlds that break howfar's assumptions.

`worlds.py` defines these "hostile" worlds. Their studies are scored by the code that `howfar score` runs.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from howfar.analysis.analyses.tradeoff import fit_tradeoff
from howfar.analysis.measures.estimators import Estimators
from howfar.analysis.measures.likeness import YES
from howfar.analysis.measures.paired import differences
from howfar.analysis.measures.similarities import CURVED, SIMILARITY
from howfar.analysis.people.screening import cut_off, screen
from howfar.analysis.stats.reversal import ALPHA
from howfar.analysis.study.settings import Analysis, Averaging
from howfar.experiments.validation.common import (
    COVERAGE,
    LIMITS,
    Finding,
    Rng,
    intervals_of_people,
    screened_people,
    with_models,
)
from howfar.experiments.validation.worlds import IN_TEAMS, WORLDS, Draw, World

FALSE_FINDINGS, POWER = (0, 0.1), (0.9, 1)
SPLITS = 50
MANY_MODELS_EVERY = 4  # 32 models are slow to score, so only one study in so many has them
ALIKE, AS_DISPARITY, SAME_CURVE, NOISELESS, ALIKE_GIVING_UP, UNRELATED_GIVING_UP = range(1, 7)


def check_world(world: World, shared: bool, studies: int, rng: Rng) -> Iterator[Finding]:
    """The rates of false findings, the power and the coverage over many studies in one world.

    With `shared`, people have a pattern of errors in common, which the tests should find. Each study has new people and
    new images. Its interval for a figure should cover the mean of that figure over all the studies.
    """
    calls, per_study = [], []
    for study in range(studies):
        draw = world.draw(shared, rng)
        people = screened(world, draw)
        called, found = _four_models(world, people, draw, shared)
        calls.append(called | (_many_models(people, draw, shared) if study % MANY_MODELS_EVERY == 0 else {}))
        per_study.append(found)
    for what, rate in pd.DataFrame(calls).astype(float).mean().items():
        bounds = {"false": FALSE_FINDINGS, "power": POWER}.get(str(what).partition(":")[0], ())
        yield Finding(str(what), rate, *bounds)
    for what in per_study[0]:
        value, low, high = np.transpose([found[what] for found in per_study])
        yield Finding(f"coverage: {what}", np.mean((low <= value.mean()) & (value.mean() <= high)), *COVERAGE)


def unbiased_raters(studies: int, rng: Rng) -> Iterator[Finding]:
    """Check that raters with no bias in common, not even compression, have a plain (not curved) agreement of 0."""
    for name, world in (
        ("cut off at 120 m", WORLDS["personal scales, cut off at 120 m"]),
        ("the same, one point an image", WORLDS["one point an image, cut off at 120 m"]),
        ("scaled reference, one point an image, in teams", IN_TEAMS),
    ):
        crowds = (screened(world, world.draw(False, rng)) for _ in range(studies))
        agreement = np.mean([np.nanmean(people.likeness[SIMILARITY].per_image) for people in crowds])
        yield Finding(f"Agreement of unbiased raters: {name}", agreement, -0.05, 0.05)


def people_in_feet(studies: int, rng: Rng) -> Iterator[Finding]:
    """Check how far the reference moves when 8% of people give feet as metres."""

    def level(world: World) -> float:
        references = (screened(world, world.draw(True, rng)).split_half.reference.points for _ in range(studies))
        return float(np.mean([np.log(each["reference_m"] / each["truth_m"]).mean() for each in references]))

    cases: list[tuple[float, Averaging, tuple[float, ...]]] = [
        (0.15, "mean", (0.97, 1.03)),
        (0.25, "mean", (0.97, 1.03)),
        (0.4, "mean", ()),  # 3.28 times the others is then an ordinary personal scale
        (0.4, "scaled", ()),
    ]
    for spread, reference, bounds in cases:
        with_feet, without = (level(World(scale_sd=spread, in_feet=share, reference=reference)) for share in (0.08, 0))
        what = f"8% who give feet multiply the {reference} reference by, at a personal scale of SD {spread}"
        yield Finding(what, np.exp(with_feet - without), *bounds)


def screened(world: World, draw: Draw) -> Estimators:
    """The people of one study, screened and ready to be scored, with no models."""
    seed, noise = int(draw.rng.integers(2**32)), max(world.truth_noise, Analysis().truth_noise)
    settings = Analysis(splits=SPLITS, seed=seed, reference=world.reference, truth_noise=noise)
    screening = screen(draw.answers, LIMITS, "median", cut_off_m=cut_off(LIMITS, draw.points))
    return screened_people(screening, draw.points, settings)


def _four_models(
    world: World, people: Estimators, draw: Draw, shared: bool
) -> tuple[dict[str, bool], dict[str, tuple[float, ...]]]:
    models = draw.four_models()
    if world.giving_up:
        models += [draw.giving_up(models[index - 1], world.giving_up) for index in (ALIKE, SAME_CURVE)]
    estimators = with_models(people, models)
    beyond = np.array(estimators.likeness[CURVED].verdicts()) == YES
    itself = [  # an undefined p counts as a false finding
        not differences(estimators, measure, np.array([ALIKE]), np.array([AS_DISPARITY]))["p"].item() >= ALPHA
        for measure in ("similarity", "similarity_curved", "rmse_common_m")
    ]
    real = "power" if shared else "false"
    calls = {
        f"{real}: the halves share more than compression": beyond[0],
        f"{real}: the model with the pattern does": beyond[ALIKE],
        "false: a model with people's curve does": beyond[SAME_CURVE],
        "false: a noiseless curve does": beyond[NOISELESS],
        "false: a model differs from itself as 1/z": any(itself),
    }
    bounds = intervals_of_people(estimators)
    for name, scores in (
        ("similarity", estimators.similarity),
        ("curved similarity", estimators.likeness[CURVED].scores),
    ):
        bounds[name] = tuple(each[ALIKE] for each in (scores.value, *scores.correlation_interval))
    gap = differences(estimators, "similarity", np.array([ALIKE]), np.array([SAME_CURVE])).iloc[0]
    bounds["paired difference"] = tuple(gap[["difference", "low", "high"]])
    bounds["a model's RMSE"] = tuple(
        each[ALIKE] for each in (estimators.rmse.value, *estimators.rmse.positive_interval)
    )
    if world.giving_up:
        calls[f"{real}: the model with the pattern does, though it gives up"] = beyond[ALIKE_GIVING_UP]
        calls["false: an unrelated model that gives up does"] = beyond[UNRELATED_GIVING_UP]
        pair = np.array([ALIKE_GIVING_UP]), np.array([ALIKE])
        likeness, error = (
            differences(estimators, each, *pair).iloc[0] for each in ("similarity_curved", "rmse_common_m")
        )
        calls["false: giving up is rewarded"] = not (likeness["low"] <= 0 <= error["high"])
        bounds["paired difference, giving up"] = tuple(likeness[["difference", "low", "high"]])
    return calls, bounds


def _many_models(people: Estimators, draw: Draw, shared: bool) -> dict[str, bool]:
    estimators = with_models(people, draw.many_models())
    plain, curved = (
        fit_tradeoff(estimators, measure, estimators.measure(measure).value, with_fits=False).inverse_u is True
        for measure in ("similarity", "similarity_curved")
    )
    if shared:
        return {"power: inverse_u_curved": curved}
    return {
        "false: inverse_u_curved": curved,
        "false: any of 32 models does": YES in estimators.likeness[CURVED].verdicts()[1:],
        "inverse_u, from compression alone": plain,
    }
