"""One coefficient of a regression on single answers, with an error that allows for new people and new scenes.

Answers by one person are alike, and so are answers in one scene, so the error is clustered both ways (Cameron, Gelbach
and Miller, 2011). Fitting shrinks the residuals, most of all where clusters are few. Each cluster's sum is corrected
for that, much as by Bell and McCaffrey (2002).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.sparse.linalg import lsmr
from scipy.special import stdtr, stdtrit

from howfar.analysis.stats.correlation import ROUNDING
from howfar.analysis.stats.grid import Floats, Indices, divide
from howfar.analysis.stats.intervals import MIN_SCENES

TOLERANCE = 1e-10
SMALLEST_ERROR = 1e-9  # two copies of the same answers differ by rounding, with p = 1


class Term(NamedTuple):
    """A term of a regression with a coefficient for each group: its own level, or its own slope on `covariate`."""

    group: Indices
    """The group of each answer, numbered from 0."""
    covariate: Floats | float = 1.0


class Variance(NamedTuple):
    """The parts of an estimate's variance. Those for people and scenes can come out below 0 by chance."""

    cells: float
    """What there would be if only one person's answers in one scene, a cell, were alike."""
    people: float
    """What it adds that a person is alike from one scene to the next."""
    scenes: float
    """What it adds that a scene is alike from one person to the next."""


@dataclass(frozen=True)
class Estimate:
    """A value with its error. By default both are undefined."""

    value: float = np.nan
    variance: Variance = Variance(np.nan, np.nan, np.nan)  # noqa: RUF009 (a tuple cannot change)
    people: float = 0
    """The effective number of people. It is smaller than their count if some weigh more than others."""
    scenes: float = 0
    """The effective number of scenes."""

    @property
    def error(self) -> float:
        """The standard error."""
        return float(standard_error(*self.variance))

    @property
    def degrees_of_freedom(self) -> float:
        """Those of the error: one less than the people or the scenes, whichever are fewer."""
        return max(min(self.people, self.scenes), MIN_SCENES) - 1

    def less_sure(self, variance: float) -> "Estimate":
        """The same estimate, with this much more variance from the choice of people."""
        return replace(self, variance=self.variance._replace(people=self.variance.people + variance))

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The low and high ends of a confidence interval."""
        margin = float(stdtrit(self.degrees_of_freedom, (1 + level) / 2)) * self.error
        return self.value - margin, self.value + margin

    @property
    def p(self) -> float:
        """The two-sided p against 0."""
        return 2 * float(stdtr(self.degrees_of_freedom, -abs(self.value) / np.maximum(self.error, SMALLEST_ERROR)))


def standard_error(cells: Floats | float, people: Floats | float, scenes: Floats | float) -> Floats:
    """The error from the parts of a `Variance`. It is never less than when clustering by people or by scenes alone."""
    return np.sqrt(np.maximum(cells + np.maximum(people + scenes, np.maximum(people, scenes)), 0))


def coefficient(
    outcome: Floats, regressor: Floats, controls: Sequence[Term], weights: Floats, person: Indices, scene: Indices
) -> Estimate:
    """The weighted least-squares coefficient of `regressor`, once the `controls` are fitted too.

    Every array has an element for each answer. With under MIN_SCENES people or scenes, the error is undefined.
    """
    root = np.sqrt(weights)
    columns = [_unit_columns(term, root) for term in controls]
    x, y = _residuals(columns, root * regressor, root * outcome)
    if not (size := x @ x) > ROUNDING**2 * (weights @ regressor**2):
        return Estimate()
    value, x = float(x @ y / size), x / np.sqrt(size)
    influence = x * (y - (x @ y) * x) / np.sqrt(size)
    cell = np.unique(person.astype(np.int64) * (scene.max() + 1) + scene, return_inverse=True)[1]
    cells, people, scenes = (_clustered_by(each, x, influence, columns) for each in (cell, person, scene))
    if min(people.clusters, scenes.clusters) < MIN_SCENES:
        return Estimate(value)
    # The controls also absorb part of what is alike within a person or a scene, so that part is scaled up again.
    beyond_cells = ((each.variance - cells.variance) / each.share_left for each in (people, scenes))
    return Estimate(value, Variance(cells.variance, *beyond_cells), people.effective, scenes.effective)


def residual(values: Floats, terms: Sequence[Term]) -> Floats:
    """What a least-squares fit of the terms leaves of the values."""
    return _residuals([_unit_columns(term, np.ones(len(values))) for term in terms], values)[0]


class _OneWay(NamedTuple):
    """The variance from clustering in one way, and the share of the clusters' noise that the controls leave."""

    variance: float
    share_left: float
    clusters: int
    effective: float


def _clustered_by(cluster: Indices, x: Floats, influence: Floats, columns: Sequence[csr_array]) -> _OneWay:
    """`x` is what the controls leave of the regressor, at norm 1. `influence` is how far an answer moves the value."""
    weight = np.bincount(cluster, x**2)
    counted = weight > ROUNDING**2
    directions = csr_array((x, (cluster, np.arange(len(x)))))
    left = np.ones(counted.sum())
    for term in columns:
        left *= np.maximum(1 - (directions @ term).power(2).sum(1)[counted] / weight[counted], ROUNDING)
    weight, sums = weight[counted], np.bincount(cluster, influence)[counted]
    variance = (sums**2 / left / np.maximum(1 - weight, ROUNDING)).sum()
    return _OneWay(float(variance), float(weight @ left), len(weight), float(1 / (weight @ weight)))


def _unit_columns(term: Term, root_weights: Floats) -> csr_array:
    """A term's part of the design matrix, (answers, groups), with each column at norm 1."""
    values = root_weights * term.covariate
    scaled = np.nan_to_num(divide(values, np.sqrt(np.bincount(term.group, values**2))[term.group]))
    return csr_array((scaled, term.group, np.arange(len(values) + 1)), (len(values), term.group.max() + 1))


def _residuals(columns: Sequence[csr_array], *outcomes: Floats) -> list[Floats]:
    if not columns:
        return list(outcomes)
    design = hstack(columns, format="csr")
    most = 10 * design.shape[1]  # iterations; usual designs need a few dozen
    return [each - design @ lsmr(design, each, atol=TOLERANCE, btol=TOLERANCE, maxiter=most)[0] for each in outcomes]
