"""How alike the estimators' errors are, and whether that holds from one study to another.

An estimator is anything that gives distances: a model, a baseline, or the participants taken together.
"""

from typing import NamedTuple

import numpy as np
import scipy  # SciPy loads scipy.stats at its first use, so commands that rank nothing do not wait for it.
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from scipy.special import stdtrit

from howfar.analysis.stats.correlation import pearson_r
from howfar.analysis.stats.grid import Floats, Indices, divide

MAX_CLUSTERS = 6
PERMUTATIONS = 9999


def correlation_matrix(units: Floats) -> Floats:
    """Return the partial correlation between every two estimators, averaged over the images that both have.

    `units` has the shape (images, estimators, points). It holds what is left of each estimator's distances in an image
    once the true distances are regressed out, scaled to length 1. The dot product of two such vectors is their r.
    """
    defined = np.isfinite(units[..., 0]).astype(np.float64)
    flat = np.nan_to_num(units).swapaxes(0, 1).reshape(units.shape[1], -1)
    return divide(flat @ flat.T, defined.T @ defined)


class Embedding(NamedTuple):
    """A map of the estimators in two dimensions, on which those that err alike lie close together."""

    coordinates: Floats
    """Each estimator's position on the map, in an array of the shape (estimators, 2)."""
    shown: float
    """The share of the variance that the two dimensions hold."""
    clusters: Indices
    """The number of each estimator's cluster, counting from 1."""
    order: Indices
    """An order that puts similar estimators side by side."""


def embed(r: Floats) -> Embedding:
    """Map and cluster the estimators, from the matrix of their correlations.

    The map comes from classical multidimensional scaling of the distances √(2 − 2r). The clusters come from
    average-linkage clustering, cut into the number of clusters (up to `MAX_CLUSTERS`) with the best mean silhouette.
    """
    distances = np.sqrt(np.maximum(2 - 2 * np.nan_to_num(r), 0)) * (1 - np.eye(len(r)))
    centring = np.eye(len(r)) - 1 / len(r)
    variances, directions = np.linalg.eigh(-0.5 * centring @ distances**2 @ centring)
    variances = np.maximum(variances[::-1], 0)
    coordinates = directions[:, ::-1][:, :2] * np.sqrt(variances[:2])
    coordinates *= np.where(coordinates[0] < 0, -1, 1)  # An eigenvector's sign is arbitrary, so we fix it.
    tree = hierarchy.linkage(squareform(distances, checks=False), "average", optimal_ordering=True)
    cuts = [hierarchy.fcluster(tree, count, "maxclust") for count in range(2, min(MAX_CLUSTERS, len(r) - 1) + 1)]
    clusters = max(cuts, key=lambda cut: silhouette(distances, cut))
    shown = float(divide(variances[:2].sum(), variances.sum()))
    return Embedding(coordinates, shown, clusters, hierarchy.leaves_list(tree))


def silhouette(distances: Floats, clusters: Indices) -> float:
    """Return the mean silhouette (Rousseeuw, 1987), which nears 1 when the clusters are tight and far apart.

    An estimator that is alone in its cluster scores 0.
    """
    member = clusters[:, None] == np.unique(clusters)
    totals, sizes = distances @ member, member.sum(0)
    within = divide(totals[member], member @ sizes - 1)
    between = np.where(member, np.nan, totals / sizes)
    nearest = np.fmin.reduce(between, axis=1)
    return float(np.nan_to_num(divide(nearest - within, np.maximum(nearest, within))).mean())


def spearman_r(a: Floats, b: Floats) -> float:
    """Return Spearman's rank correlation. Ties get their mean rank, and any NaN makes the result NaN."""
    return float(pearson_r(*scipy.stats.rankdata([a, b], axis=1)))


def spearman_interval(a: Floats, b: Floats, family: Indices) -> tuple[float, float]:
    """Return the 95% confidence interval of Spearman's r between two scores of the same models.

    `family` numbers each model's family: a group of related models, such as the sizes of one network. These are not
    independent, so the standard error comes from a jackknife that leaves out one family at a time, on Fisher's z scale.
    """

    def fisher_z(kept: np.ndarray) -> float:
        limit = 1 - 1 / kept.sum() ** 2  # Without this limit, a sample with r = 1 would have an infinite z.
        return float(np.arctanh(np.clip(spearman_r(a[kept], b[kept]), -limit, limit)))

    left_out = np.array([fisher_z(family != each) for each in np.unique(family)])
    freedom = len(left_out) - 1
    # The error is at least what it would be for independent models (Fieller, Hartley and Pearson, 1957).
    error = np.sqrt(max(freedom * left_out.var(), 1.06 / (len(a) - 3)))
    low, high = np.tanh(fisher_z(np.ones(len(a), bool)) + np.array([-1, 1]) * stdtrit(freedom, 0.975) * error)
    r = spearman_r(a, b)
    return min(float(low), r), max(float(high), r)


def mantel(a: Floats, b: Floats, rng: np.random.Generator) -> tuple[float, float]:
    """Test whether two symmetric matrices are alike (Mantel, 1967), and return r and its one-sided p-value.

    The r is Pearson's, between the entries above the diagonals. The p-value comes from shuffling the rows and columns
    of `b` together.
    """
    rows, columns = np.triu_indices(len(a), 1)
    observed = float(pearson_r(a[rows, columns], b[rows, columns]))
    orders = (rng.permutation(len(a)) for _ in range(PERMUTATIONS))
    as_high = sum(pearson_r(a[rows, columns], b[order[rows], order[columns]]) >= observed - 1e-12 for order in orders)
    return observed, (1 + int(as_high)) / (1 + PERMUTATIONS) if np.isfinite(observed) else np.nan
