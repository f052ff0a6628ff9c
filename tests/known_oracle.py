"""The definitions in docs/statistics.md, as plain loops. Nothing here is taken from howfar's own code."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, geometric_mean, median, median_high, median_low

import numpy as np
import pandas as pd
import pingouin
from scipy import stats

from known_study import HEIGHT, MAX_M, WIDTH

COMPONENTS = ["scale_r", "shear_x_r", "shear_y_r", "shift_r"]


# Screening and the reference


def usable_answers(answers):
    """{person: {(image, point): metres}}, with repeats averaged."""
    usable = {}
    for person, own in answers.groupby("participant"):
        voided = set(own.loc[own["distance_m"] > MAX_M, "image"])
        repeats = defaultdict(list)
        for answer in own.itertuples():
            if answer.distance_m > 0 and answer.image not in voided:
                repeats[answer.image, answer.point].append(answer.distance_m)
        usable[person] = {place: fmean(values) for place, values in repeats.items()}
    return usable


def against_the_others(usable, person):
    """A person's agreement with the median of the others, and their scale, if these are defined."""
    own, others = [], []
    for place, value in usable[person].items():
        if rest := [theirs[place] for name, theirs in usable.items() if name != person and place in theirs]:
            own.append(value)
            others.append(median(rest))
    if len(own) < 5 or len(set(own)) == 1:
        return {"agreement": np.nan}
    ratios = np.divide(own, others)
    return {
        "agreement": stats.pearsonr(own, others).statistic,
        "scale": median(ratios),
        "lower_middle_ratio": median_low(ratios),
        "upper_middle_ratio": median_high(ratios),
    }


def log_correlation(usable, person, others, by_picture):
    """Fisher's z of a person's log answers with the log median of `others`, and its standard error."""
    groups = defaultdict(list)
    for place, value in usable[person].items():
        if rest := [usable[name][place] for name in others if name != person and place in usable[name]]:
            groups[place[0] if by_picture else ""].append(np.log([value, median(rest)]))
    centred = np.array([pair - np.mean(pairs, axis=0) for pairs in groups.values() for pair in pairs])
    free = len(centred) - len(groups)
    if free < 4 or centred.std(axis=0).min() < 1e-9:
        return np.nan, np.nan
    return np.arctanh(stats.pearsonr(*centred.T).statistic), 1 / np.sqrt(free - 2)


def at_chance(usable, suspects):
    """Who is at chance over all their answers, and who is within pictures."""

    def against(others):
        return [{name: log_correlation(usable, name, others, within) for name in usable} for within in (False, True)]

    first = against(usable)
    doubted = {name for each in first for name, (z, error) in each.items() if z <= stats.norm.ppf(0.95) * error}
    found, errors = [], stats.norm.ppf(0.9995)
    for both in zip(first, against(set(usable) - doubted - suspects), strict=True):
        above, below = set(), set()
        for each in both:
            upper_quartile = pd.Series([z for z, _ in each.values()]).quantile(0.75)
            above |= {name for name, (z, error) in each.items() if z - errors * error > 0}
            below |= {name for name, (z, error) in each.items() if z + errors * error < upper_quartile}
        found.append(below - above)
    return found


def in_another_unit(usable, names):
    """Those of `names` who form a separate group of scales, and are taken to have used the wrong unit."""
    rows = [(name, str(place), np.log(value)) for name in names for place, value in usable[name].items()]
    table = pd.DataFrame(rows, columns=["person", "place", "log"])
    design = pd.get_dummies(table[["person", "place"]], dtype=float)
    fitted = pd.Series(np.linalg.lstsq(design, table["log"])[0], design.columns)
    logs = pd.Series({name: fitted[f"person_{name}"] for name in names}).sort_values()
    while len(logs) >= 5:
        splits = [(logs.iloc[:at], logs.iloc[at:]) for at in range(1, len(logs))]
        left = [sum(((group - group.mean()) ** 2).sum() for group in split) / len(logs) for split in splits]
        (near, far), within, size = splits[np.argmin(left)], min(left), len(logs)
        gap = far.mean() - near.mean()
        if gap > np.log(2) and min(len(near), len(far)) < max(2, size / 10):
            logs = max(near, far, key=len)
            continue
        z = (np.log(logs.var(ddof=0) / within) + np.log(1 - 2 / np.pi) - 2.4 / (size - 2)) * np.sqrt(size - 2)
        if stats.norm.sf(z) < 0.01 and 2.5 <= np.exp(gap) <= 4.3 and gap >= 4 * np.sqrt(within):
            beyond = {name for name in names if fitted[f"person_{name}"] > near.mean() + gap / 2}
            return beyond if len(far) <= 0.6 * size else set(names) - beyond if len(near) <= size / 3 else set()
        break
    return set()


def careless(usable, on_the_scale):
    """Everyone whom the rules for a crowd with many careless people exclude."""
    suspects = set()
    for name, own in usable.items():
        pictures = defaultdict(list)
        for (image, _), value in own.items():
            pictures[image].append(value)
        flat = all(len(set(each)) == 1 for each in pictures.values()) and any(len(v) >= 5 for v in pictures.values())
        if flat or len(own) < 5 or len(set(own.values())) == 1 or on_the_scale[name] < 0.5:
            suspects.add(name)
    overall, within = at_chance(usable, suspects)
    rest = set(usable) - suspects
    many = len((overall | within) & rest) >= len(rest) / 5
    return suspects | within | (overall if many else set()) | in_another_unit(usable, sorted(rest - overall - within))


def screen(answers, fence="median"):
    """Each person's agreement, scale and verdict, and the threshold of agreement."""
    usable = usable_answers(answers)
    people = pd.DataFrame([against_the_others(usable, name) for name in usable], index=list(usable))
    defined = people.dropna()
    q1, middle, q3 = np.percentile(defined["agreement"], [25, 50, 75])
    threshold = {"median": middle, "q1": q1}[fence] - 1.5 * (q3 - q1)
    q1, q3 = np.percentile(np.log(defined["scale"]), [25, 75])
    lowest, highest = min(np.exp(q1 - 2 * (q3 - q1)), 0.5), max(np.exp(q3 + 2 * (q3 - q1)), 2)
    on_the_scale = answers.dropna().groupby("participant")["distance_m"].agg(lambda m: ((m > 0) & (m <= MAX_M)).mean())
    people["kept"] = (
        (on_the_scale >= 0.5) & (people["agreement"] >= threshold) & people["scale"].between(lowest, highest)
    )
    people["kept"] &= ~people.index.isin(careless(usable, on_the_scale))
    return people, threshold


def kept_answers(study):
    """A row for each of the study's points, and a column for each kept person."""
    people, usable = screen(study.answers)[0], usable_answers(study.answers)
    places = list(zip(study.points["image"], study.points["point"], strict=True))
    return pd.DataFrame(
        {name: [usable[name].get(at, np.nan) for at in places] for name in people.index[people["kept"]]}
    )


@dataclass
class Image:
    """One image's scored points, or all the points of a pooled study."""

    rows: np.ndarray  # in the study's table of points
    z: np.ndarray
    u: np.ndarray
    v: np.ndarray
    answers: np.ndarray  # points × kept people, NaN where there is none

    def reference(self):
        return np.nanmean(self.answers, axis=1)

    def weighted_reference(self, weights):
        """The mean when each person counts `weights` times, for each column of weights. NaN where nobody counts."""
        counts = np.isfinite(self.answers) @ weights
        return np.nan_to_num(self.answers) @ weights / np.where(counts > 0, counts, np.nan)

    def at(self, points):
        return Image(self.rows[points], self.z[points], self.u[points], self.v[points], self.answers[points])


def scored_images(study):
    answers = kept_answers(study)
    rated = study.points[answers.count(axis=1) >= 2]
    groups = [points for _, points in rated.groupby("image") if len(points) >= 6] or [rated]
    return [
        Image(
            rows=points.index.to_numpy(),
            z=points["truth_m"].to_numpy(),
            u=(points["x"].to_numpy() + 0.5) / WIDTH - 0.5,
            v=0.5 - (points["y"].to_numpy() + 0.5) / HEIGHT,
            answers=answers.loc[points.index].to_numpy(),
        )
        for points in groups
    ]


def reference_table(study, images):
    rows = np.concatenate([image.rows for image in images])
    answers = pd.DataFrame(np.vstack([image.answers for image in images]), index=rows)
    table = study.points.loc[rows, ["image", "point", "truth_m"]].assign(
        mean_m=answers.mean(axis=1),
        median_m=answers.median(axis=1),
        sd_m=answers.std(axis=1),
        raters=answers.count(axis=1),
    )
    return table.set_index(["image", "point"])


# One image


def regress(values, *predictors):
    """The coefficients, with the constant last, and the residuals."""
    design = np.column_stack([*predictors, np.ones(len(values))])
    coefficients = np.linalg.lstsq(design, values)[0]
    return coefficients, values - design @ coefficients


def align(values, z, kind="metric"):
    if kind == "disparity":
        return 1 / np.maximum(1 / z - regress(1 / z, values)[1], 1 / MAX_M)
    return z - regress(z, values)[1]


def rmse(estimate, z):
    return np.sqrt(np.mean((estimate - z) ** 2))


def abs_rel(estimate, z):
    return np.mean(np.abs(estimate - z) / z)


def compression(estimate, z):
    positive = estimate > 0
    return regress(np.log(estimate[positive]), np.log(z[positive]))[0][0]


def in_order(estimate, z):
    pairs = [(i, j) for i, j in combinations(range(len(z)), 2) if z[i] != z[j]]
    return fmean((1 + np.sign((estimate[i] - estimate[j]) * (z[i] - z[j]))) / 2 for i, j in pairs)


def accuracy(estimate, z):
    return {
        "rmse_m": rmse(estimate, z),
        "rmse_common_m": rmse(align(estimate, z), z),
        "abs_rel": abs_rel(estimate, z),
        "delta1": fmean(a > 0 and max(a / b, b / a) < 1.25 for a, b in zip(estimate, z, strict=True)),
        "compression": compression(estimate, z),
        "ordinal_accuracy": in_order(estimate, z),
    }


def partial_r(a, b, z):
    return pingouin.partial_corr(pd.DataFrame({"a": a, "b": b, "z": z}), "a", "b", covar="z")["r"].item()


# All images. An estimate is a list, with an array for each image.


def estimates(study, images):
    """{(name, condition): estimate}, for the crowd, the models and the baselines."""
    baselines = {
        "baseline/compressed-truth": ("depth", np.sqrt(study.points["truth_m"].to_numpy())),
        "baseline/image-height": ("depth", -study.points["y"].to_numpy(float)),
    }
    given = {"human": ("metric", [image.reference() for image in images])}
    for name, (kind, values) in (study.models | baselines).items():
        given[name] = kind, [values[image.rows] for image in images]
    found = {}
    for name, (kind, estimate) in given.items():
        found[name, "aligned"] = [align(values, image.z, kind) for values, image in zip(estimate, images, strict=True)]
        if kind == "metric":
            found[name, "absolute"] = estimate
    return found


def exact_scores(study, images):
    """Every score that needs no random split, with a row for each estimator and condition."""
    everyone, scores = estimates(study, images), {}
    for (name, condition), estimate in everyone.items():
        each = list(zip(estimate, images, strict=True))
        row = pd.DataFrame([accuracy(values, image.z) for values, image in each]).mean().to_dict()
        if name in study.models:  # the order is that of the values as given, before any are floored
            kind, given = study.models[name]
            rising = -given if kind == "disparity" else given
            row["ordinal_accuracy"] = fmean(in_order(rising[image.rows], image.z) for image in images)
        if condition == "absolute":
            row["rmse_common_m"] = row["rmse_m"]
            row["scale"] = geometric_mean(geometric_mean(values / image.z) for values, image in each)
        if name != "human":
            row |= likeness(estimate, everyone["human", condition], images)
        scores[name, condition] = row
    return pd.DataFrame(scores).T


def likeness(estimate, reference, images):
    """An estimate's similarities to the whole reference, and its error components' correlations."""
    truths = [image.z for image in images]
    scores = {
        "similarity_full": fmean(map(partial_r, estimate, reference, truths)),
        "similarity_pooled": partial_r(*map(np.concatenate, (estimate, reference, truths))),
    }
    ours, theirs, residual_rs = [], [], []
    for model, people, image in zip(estimate, reference, images, strict=True):
        (a, left_of_a), (b, left_of_b) = (regress(values, image.z, image.u, image.v) for values in (model, people))
        ours.append(a)
        theirs.append(b)
        residual_rs.append(stats.pearsonr(left_of_a, left_of_b).statistic)
    if len(images) > 1:
        scores |= dict(zip(COMPONENTS, stats.pearsonr(ours, theirs, axis=0).statistic, strict=True))
    return scores | {"residual_r": fmean(residual_rs)}
