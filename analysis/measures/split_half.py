"""Everything about the kept people that a model is scored against. It is worked out once for all models."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy.linalg import hadamard

from howfar.analysis.io.cores import once
from howfar.analysis.io.progress import progress
from howfar.analysis.measures.arrangement import Arrangement
from howfar.analysis.measures.conditions import CONDITIONS, Condition
from howfar.analysis.measures.similarities import SIMILARITIES, Similarity
from howfar.analysis.people.reference import Reference
from howfar.analysis.stats.alignment import align
from howfar.analysis.stats.averages import Groups, Ratings, by_group_size, group_means, group_medians, own_level
from howfar.analysis.stats.consensus import Consensus, ConsensusTally
from howfar.analysis.stats.controls import Controls
from howfar.analysis.stats.grid import Flags, Floats, Grid, Indices, divide
from howfar.analysis.stats.halves import Halves, Pattern, Summary, draw_splits, summarise
from howfar.analysis.stats.intervals import ClusterBootstrap, jackknifed
from howfar.analysis.stats.seeds import generator
from howfar.analysis.study.settings import Analysis, Distance

RATER_GROUPS = 40  # people are left out in this many groups, or one by one where they are fewer
STEADY_SPLITS = 10  # enough to show how an estimate moves, since the same ones are used before and after
SHUFFLES = 4
VALUES_AT_ONCE = 300_000
OTHER_REFERENCES = 64  # a power of 2 above RATER_GROUPS


class SplitHalves:
    """The kept people's answers, split at random into halves many times, and resampled for intervals.

    `values` is the whole reference in metres, (images, 1, points), and `people` is how many were kept. `whole` is
    what these images are a part of, if they are.
    """

    def __init__(
        self, reference: Reference, distance: Distance, settings: Analysis, whole: "SplitHalves | None" = None
    ) -> None:
        self.reference, self.seed = reference, settings.seed
        self._settings, self._whole = settings, whole
        self.arrangement = Arrangement(reference.points, reference.pooled, distance)
        self.grid = self.arrangement.grid
        self.ratings, self.people = self.arrangement.ratings(reference.answers)
        self.in_first_half = draw_splits(self.people, settings.splits, generator(self.seed, "splits"))
        self.values = self.arrangement.arrange(reference.points["reference_m"])

    def only(self, images: Collection[str]) -> "SplitHalves":
        """The same halves of the same people, at these images."""
        return SplitHalves(self.reference.only(images), self.arrangement.distance, self._settings, whole=self)

    @once
    def bootstrap(self) -> ClusterBootstrap:
        """The resamples of images or scenes that every score shares."""
        return ClusterBootstrap.draw(self.arrangement.clusters, generator(self.seed, "bootstrap"))

    @once
    def controls(self) -> dict[Similarity, Controls]:
        """Each similarity's controls at these images. A part of a study keeps the curve that the whole one found."""
        return {each: each.controls(self.grid, self.values, self._known_curve(each)) for each in SIMILARITIES.values()}

    def pattern(self, similarity: Similarity, condition: Condition, *, without_raters: bool = False) -> Pattern:
        """The halves' error pattern under a similarity's controls, for all raters or without each group of them."""
        summary = self.summary_without_raters if without_raters else self.summary
        return (summary.aligned if condition == "aligned" else summary.absolute)[list(self.controls).index(similarity)]

    @once
    def summary(self) -> Summary:
        """The halves' error patterns and agreement in each image, averaged over all splits."""
        chunks = self._in_chunks(self._groups(self._halves_of(slice(None))), "Splitting people")
        return Summary.join([self._summarise(images, halves[:, None]) for images, halves in chunks], axis=0)

    @once
    def consensus(self) -> dict[Condition, Consensus]:
        """The halves' agreement on the pooled r and on each component, in each condition."""
        tally = ConsensusTally(self.in_first_half.shape[1])
        for images, halves in self._in_chunks(self._groups(self._halves_of(slice(None))), "Comparing the halves"):
            tally.add(self.grid[images], Halves(halves[:, None]))
        return {condition: tally.result(condition == "aligned") for condition in CONDITIONS}

    @once
    def usable_splits(self) -> Flags:
        """Whether each image can use each split, (images, splits). It cannot if one half missed any of its points."""
        usable = []
        for rated in self.ratings:
            judged = np.isfinite(rated.answers)
            judged = (judged[:, :1] if judged.all() else judged).astype(np.float64)
            in_first = judged.T @ self.in_first_half[rated.raters]
            usable.append(((in_first > 0) & (in_first < judged.sum(0)[:, None])).all(0))
        return np.array(usable)

    def halves(self, condition: Condition, splits: int) -> Floats:
        """Each half's average answers, (images, 2 × splits, points), for the few splits that most images can use."""
        groups = self._groups(self._halves_of(self._most_usable[:splits]))
        return in_condition(self.grid, np.stack([self._average(rated, groups) for rated in self.ratings]), condition)

    def by_group_size(self, rated: Ratings, orders: Indices, most: int) -> Floats:
        """(orders, sizes, points): what the first 1, 2, 3… of an image's raters say, taken in each of these orders."""
        answers = rated.answers[orders]
        if self.reference.scaling and self.arrangement.pooled:  # within one image, the level does not matter
            people, column = rated.raters[orders], np.arange(len(orders))[:, None]
            members = np.zeros((self.people, len(orders)), bool)
            members[people, column] = True
            answers = answers * own_level(members, *self.reference.scaling)[people, column, None]
        return by_group_size(answers, most, self.reference.method == "median")

    @once
    def references_without_raters(self) -> Floats:
        """The reference without each group, (images, rater groups, points). A point that would lose all keeps them."""
        groups = self._groups(self._staying)
        fewer = np.stack([self._average(rated, groups) for rated in self.ratings])
        return np.where(np.isnan(fewer), self.values, fewer)

    @once
    def other_references(self) -> list[Floats]:
        """What as many other raters might say, (images, references, points), for each set in `_samples`.

        Each adds or subtracts the effect of every group of raters, in balanced patterns. Leaving one group out would
        move the reference too little: near the truth, its error grows whichever way it moves.
        """
        log_ratios = np.nan_to_num(np.log(divide(self.references_without_raters, self.values)))
        effects = jackknifed(log_ratios.swapaxes(0, 1))
        rng = generator(self.seed, "other crowds")
        signs = rng.permutation(hadamard(OTHER_REFERENCES)[1:])[: self.rater_groups].T
        # The effects add up to nothing, so only a pattern's departure from its mean counts. Each gets the same size.
        signs = signs[signs.std(1) > 0]
        signs = (signs - signs.mean(1, keepdims=True)) / signs.std(1, ddof=1, keepdims=True)
        return [self.values * np.exp(signs @ each.swapaxes(0, 1)) for each in self._samples(effects)]

    @once
    def summary_without_raters(self) -> Summary:
        """`summary` without each group of raters, for each set in `_samples`.

        Whoever is the only rater of a point in their half stays.
        """
        whole = self._halves_of(self._most_usable[:STEADY_SPLITS])
        fewer = (self._staying[:, :, None] & whole[:, None]).reshape(self.people, -1)
        summaries = []
        for images, averages in self._in_chunks(self._groups(np.hstack([whole, fewer])), "Leaving out raters"):
            by_group = averages.reshape(len(averages), 1 + self.rater_groups, whole.shape[1], -1)
            halves = by_group[:, 1:]
            np.copyto(halves, by_group[:, :1], where=np.isnan(halves))
            sets = [each[None] for each in self._samples(halves[0])] if self.arrangement.pooled else [halves]
            summaries.append(Summary.join([self._summarise(images, each) for each in sets], axis=1))
        return Summary.join(summaries, axis=0)

    @property
    def rater_groups(self) -> int:
        """The number of groups in which raters are left out."""
        return min(self.people, RATER_GROUPS)

    @once
    def _staying(self) -> Flags:
        """(people, rater groups): who is left when each group leaves."""
        group = generator(self.seed, "rater groups").permutation(self.people) % self.rater_groups
        staying: Flags = group[:, None] != np.arange(self.rater_groups)
        return staying

    def _samples(self, by_group: Floats) -> list[Floats]:
        """The sets to estimate rater effects from, each (rater groups, any, points).

        The first is `by_group` itself. A pooled study adds sets in which the groups are shuffled at each point.
        """
        if not self.arrangement.pooled:
            return [by_group]
        rng, shape = generator(self.seed, "shuffled groups"), (self.rater_groups, 1, by_group.shape[-1])
        orders = (np.argsort(rng.random(shape), axis=0) for _ in range(SHUFFLES))
        return [by_group, *(np.take_along_axis(by_group, order, axis=0) for order in orders)]

    @once
    def _most_usable(self) -> Indices:
        return np.argsort(-self.usable_splits.sum(0), kind="stable")

    def _halves_of(self, splits: Indices | slice) -> Flags:
        return np.hstack([self.in_first_half[:, splits], ~self.in_first_half[:, splits]])

    def _groups(self, members: Flags) -> Groups:
        scaling = self.reference.scaling
        return Groups(members, own_level(members, *scaling) if scaling else None)

    def _average(self, rated: Ratings, groups: Groups) -> Floats:
        return (group_medians if self.reference.method == "median" else group_means)(rated, groups)

    def _in_chunks(self, groups: Groups, purpose: str) -> Iterator[tuple[slice, Floats]]:
        """A few images at a time, to keep memory flat, and each group's average: (images, groups, points)."""
        shape = self.grid.truth.shape[-1], groups.members.shape[1]  # sums over points are fastest with the groups last
        at_once = max(1, VALUES_AT_ONCE // (shape[0] * shape[1]))
        for start in progress(range(0, len(self.grid), at_once), purpose):
            chunk = self.ratings[start : start + at_once]
            averages = np.empty((len(chunk), *shape)).swapaxes(1, 2)
            for own, rated in zip(averages, chunk, strict=True):
                own[:] = self._average(rated, groups)
            yield slice(start, start + at_once), averages

    def _summarise(self, images: slice, halves: Floats) -> Summary:
        return summarise([controls.regression[images] for controls in self.controls.values()], Halves(halves))

    def _known_curve(self, similarity: Similarity) -> Floats | None:
        """The whole study's `peoples_curve` at these images, if they are a part of it."""
        if self._whole is None:
            return None
        whole = self._whole.arrangement
        here = whole.points["image"].isin(self.reference.points["image"]).to_numpy()
        return self.arrangement.arrange(whole.per_point(self._whole.controls[similarity].peoples_curve)[here, 0])


def in_condition(grid: Grid, values: Floats, condition: Condition) -> Floats:
    """Distances in metres as the condition compares them: aligned to the truth, or as they are."""
    return align(grid, values).values if condition == "aligned" else values
