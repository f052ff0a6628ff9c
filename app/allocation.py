"""Which images a newcomer gets, and in what order their points come."""

from collections.abc import Mapping

import numpy as np

from howfar.analysis.settings import Design
from howfar.app.store.tables import Screen


def is_full(points: Mapping[str, list[str]], coverage: Mapping[str, int], design: Design) -> bool:
    return all(coverage.get(image, 0) >= design.raters_per_image for image in points)


def plan_visit(
    points: Mapping[str, list[str]], coverage: Mapping[str, int], design: Design, rng: np.random.Generator
) -> list[Screen]:
    """A practice screen, then the least-covered images. Ties, images and points all fall in a random order."""
    queue = sorted(_shuffled(list(points), rng), key=lambda image: coverage.get(image, 0))
    images = _shuffled(queue[: design.images_per_participant], rng)
    # Practise on an image that is not to be judged, or failing that, on the one that comes last.
    spare = _shuffled(queue[design.images_per_participant :], rng) or images
    size = design.points_per_screen
    plan = [Screen(phase="practice", image=spare[-1], points=_shuffled(points[spare[-1]], rng)[:size])]
    for image in images:
        order = _shuffled(points[image], rng)
        plan += [Screen(phase="test", image=image, points=order[at : at + size]) for at in range(0, len(order), size)]
    return plan


def _shuffled(names: list[str], rng: np.random.Generator) -> list[str]:
    return [names[index] for index in rng.permutation(len(names))]
