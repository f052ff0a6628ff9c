"""The oracle's random part: its own splits of the people into halves, and a plain bootstrap."""

import numpy as np
import pandas as pd

from known_oracle import COMPONENTS, abs_rel, align, compression, regress, rmse


def draw_first_halves(images, rng, splits):
    """Splits × people: whether each is in the first half."""
    people = images[0].answers.shape[1]
    return rng.random((splits, people)).argsort(axis=1) < people // 2


def unit_residuals(columns, z, curved):
    """Residuals of length 1, so that the sum of the products of two columns is their partial r."""
    # Only the first step beyond compression: the second is for sharp bends, and the generated studies have none.
    residuals = regress(columns, *([z, np.sqrt(z), np.log(z)] if curved else [z]))[1]
    return residuals / np.linalg.norm(residuals, axis=0)


def split_similarities(images, models, rng, splits, curved=False, weights=1):
    """Half of the people against the other half, and each model against both, averaged over splits and then images.

    `models` is {name: an array for each image}. A person counts `weights` times, all in the same half.
    """
    in_first = draw_first_halves(images, rng, splits)
    by_image = []
    for number, image in enumerate(images):
        halves = [image.weighted_reference((half * weights).T) for half in (in_first, ~in_first)]  # points × splits
        complete = np.isfinite(halves).all(axis=(0, 1))
        if not complete.any() or (curved and len(image.z) < 8):
            continue
        first, second = (unit_residuals(half[:, complete], image.z, curved) for half in halves)
        estimates = unit_residuals(np.column_stack([model[number] for model in models.values()]), image.z, curved)
        with_a_half = estimates.T @ np.hstack([first, second])  # models × halves
        by_image.append([(first * second).sum(axis=0).mean(), *with_a_half.mean(axis=1)])
    return dict(zip(["human", *models], np.mean(by_image, axis=0), strict=True)) if by_image else {}


def half_against_half(images, rng, splits, aligned):
    """The people's own pooled similarity and component correlations, averaged over splits."""
    by_split, residual_rs = [], [[] for _ in images]
    for in_first in draw_first_halves(images, rng, splits):
        estimates, truths, coefficients = [], [], []
        for number, image in enumerate(images):
            halves = image.weighted_reference(np.column_stack([in_first, ~in_first]) * 1.0)  # points × 2
            if np.isnan(halves).any():
                continue
            if aligned:
                halves = np.column_stack([align(half, image.z) for half in halves.T])
            fitted, left = regress(halves, image.z, image.u, image.v)
            estimates.append(halves)
            truths.append(image.z)
            coefficients.append(fitted)
            residual_rs[number].append(np.corrcoef(left.T)[0, 1])
        pooled = np.corrcoef(regress(np.vstack(estimates), np.concatenate(truths))[1].T)[0, 1]
        by_split.append([pooled, *(np.corrcoef(pairs.T)[0, 1] for pairs in np.swapaxes(coefficients, 0, 1))])
    found = dict(zip(["similarity_pooled", *COMPONENTS], np.mean(by_split, axis=0), strict=True))
    return found | {"residual_r": np.mean([np.mean(rs) for rs in residual_rs if rs])}


def resample(images, models, rng):
    """Draw images with replacement, or the points of a pooled study."""
    if len(images) > 1:
        drawn = rng.integers(len(images), size=len(images))
        return [images[n] for n in drawn], {name: [model[n] for n in drawn] for name, model in models.items()}
    drawn = rng.integers(len(images[0].z), size=len(images[0].z))
    return [images[0].at(drawn)], {name: [model[0][drawn]] for name, model in models.items()}


def bootstrap_widths(images, models, rng, resamples):
    """The widths of 95% percentile intervals over images and raters at once, as {(name, measure): width}.

    `models` holds aligned estimates.
    """
    people, draws = images[0].answers.shape[1], []
    for _ in range(resamples):
        drawn, estimates = resample(images, models, rng)
        weights = np.bincount(rng.integers(people, size=people), minlength=people)
        draw = {}
        for measure, curved in (("similarity", False), ("similarity_curved", True)):
            found = split_similarities(drawn, estimates, rng, 20, curved, weights)
            draw |= {(name, measure): value for name, value in found.items()}

        crowd = [(image.weighted_reference(weights), image.z) for image in drawn]
        pairs = {"human": [(align(values, z), z) for values, z in crowd if np.isfinite(values).all()]}
        for name, estimate in estimates.items():
            pairs[name] = [(values, image.z) for values, image in zip(estimate, drawn, strict=True)]
        for name, each in pairs.items():
            for measure, function in (("rmse_m", rmse), ("abs_rel", abs_rel), ("compression", compression)):
                draw[name, measure] = np.mean([function(*pair) for pair in each])
        draws.append(draw)
    draws = pd.DataFrame(draws)
    return (draws.quantile(0.975) - draws.quantile(0.025)).to_dict()
