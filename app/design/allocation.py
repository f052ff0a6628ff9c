"""Which images a newcomer gets, and the order of the trials."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from howfar.analysis.study.settings import Design, Settings
from howfar.app.store.tables import Trial

SURPLUS = 2  # raters beyond the target that an image may get, as others are topped up
TARGET_POSITIONS = (0.3, 0.7)  # of the way along the bar, so that no one setting passes two checks


def people_needed(images: int, design: Design) -> int:
    """How many people must finish and be kept for every image to get its raters."""
    return math.ceil(images * design.raters_per_image / min(images, design.images_per_participant))


def people_still_needed(images: Iterable[str], coverage: Mapping[str, int], design: Design) -> int:
    """How many more people must finish, given the raters that each image has (`coverage`).

    Nobody rates an image twice, so the emptiest image sets a floor.
    """
    missing = [max(0, design.raters_per_image - coverage.get(image, 0)) for image in images]
    return max(math.ceil(sum(missing) / design.images_per_participant), *missing)


def is_full(points: Mapping[str, list[str]], coverage: Mapping[str, int], design: Design) -> bool:
    """Whether every image has all its raters."""
    return all(coverage.get(image, 0) >= design.raters_per_image for image in points)


def plan_visit(
    points: Mapping[str, list[str]], coverage: Mapping[str, int], settings: Settings, rng: np.random.Generator
) -> list[Trial]:
    """Choose a newcomer's trials: practice, the least-covered images with attention checks among them, then repeats.

    Ties and orders are random.
    """
    design, checks = settings.design, settings.checks
    queue = sorted(_shuffled(list(points), rng), key=lambda image: coverage.get(image, 0))
    wanted = [image for image in queue if coverage.get(image, 0) < design.raters_per_image + SURPLUS]
    images = _shuffled((wanted or queue)[: design.images_per_participant], rng)
    # Practise on an image that is not to be judged, or failing that, on the one that comes last.
    spare = _shuffled(queue[len(images) :], rng) or images
    size = design.points_per_screen
    practice = Trial(phase="practice", image=spare[-1], points=_shuffled(points[spare[-1]], rng)[:size])

    trials = []
    for image in images:
        order = _shuffled(points[image], rng)
        trials += [Trial(phase="test", image=image, points=order[at : at + size]) for at in range(0, len(order), size)]
    repeats = [
        Trial(phase="repeat", image=trials[at]["image"], points=_shuffled(trials[at]["points"], rng))
        for at in rng.permutation(math.ceil(len(trials) / 2))[: checks.repeated_screens]  # from the first half
    ]
    # One check in each equal stretch of the trials, inserted from the end so that the indices hold.
    indices = (np.arange(checks.attention) + rng.random(checks.attention)) / max(checks.attention, 1) * len(trials)
    for number, at in reversed(list(enumerate(indices.astype(int)))):
        trials.insert(
            at + 1, Trial(phase="attention", image=trials[at]["image"], points=[], target=TARGET_POSITIONS[number % 2])
        )
    return [practice, *trials, *repeats]


def _shuffled(names: list[str], rng: np.random.Generator) -> list[str]:
    return [names[index] for index in rng.permutation(len(names))]
