"""The similarities, each declared once.

A similarity is the partial correlation of an estimator's distances with those of half of the people. Similarities
differ only in what they control. To add one, declare it here and list it in STRICTER. Its columns, intervals, ceiling,
paired tests, inverse-U test, loss and place in the report all follow from that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from howfar.analysis.stats import compression
from howfar.analysis.stats.compression import CurveControls, gentle_curves
from howfar.analysis.stats.controls import Controls
from howfar.analysis.stats.grid import Floats, Grid


@dataclass(frozen=True, kw_only=True)
class Similarity:
    """What a similarity is called, and what it controls within each image."""

    qualifier: str = ""
    """The word that tells it from the others. With "curved", its column is similarity_curved."""
    covariates: Callable[[Grid], Sequence[Floats | None]]
    """What is regressed out of both sides. One that is None, as unknown positions are, leaves the score undefined."""
    min_points: int = 0
    """An image with fewer points has no score."""
    any_curve: bool = False
    """Whether to take out, as well, any sharper curve of the true distance that is the same in all images."""

    @property
    def suffix(self) -> str:
        """What its columns and keys add to the plain similarity's, as in ceiling_curved."""
        return self.qualifier and f"_{self.qualifier}"

    @property
    def name(self) -> str:
        """Its column in scores.csv."""
        return f"similarity{self.suffix}"

    @property
    def label(self) -> str:
        """Its name in a sentence, such as "curved similarity"."""
        return f"{self.qualifier} similarity".strip()

    def controls(self, grid: Grid, reference: Floats, peoples_curve: Floats | None = None) -> Controls:
        """Fit its controls to these images, at which people's average answers are `reference`.

        When the images are only some of a study's, pass on the `peoples_curve` that the whole study's controls found.
        """
        if self.any_curve:
            return CurveControls(grid, self.covariates(grid), self.min_points, reference, peoples_curve)
        return Controls(grid, self.covariates(grid), self.min_points)


@dataclass(frozen=True, kw_only=True)
class StricterSimilarity(Similarity):
    """A similarity that also rules out a dull reason for being like people. The words complete the report's sentences.

    Each estimator gets a verdict on whether it shares more with people than that reason explains.
    """

    beyond: str
    """The reason, in one word, which also names the verdict's column: "It shares more with people than ___"."""
    habit: str
    """The reason, explained: "___, which any two estimators can have in common, may account for this"."""
    nothing_but: str
    """What leaves no score: "The estimate is only ___"."""
    lacking: str
    """What else leaves no score: "It is undefined in images with ___"."""
    also_controls: str
    """For the methods paragraph: "It also controlled ___"."""

    @property
    def verdict(self) -> str:
        """The column of scores.csv that has its verdict."""
        return f"beyond_{self.beyond}"


SIMILARITY = Similarity(covariates=lambda grid: [grid.ones, grid.truth])
"""The paper's measure, by which models are ranked. It controls a straight line on the true distance."""

CURVED = StricterSimilarity(
    qualifier="curved",
    covariates=gentle_curves,
    min_points=compression.MIN_POINTS,
    any_curve=True,
    beyond="compression",
    habit="squeezing far distances",
    nothing_but="a curve of the truth",
    lacking=f"under {compression.MIN_POINTS} points",
    also_controls="the square root and logarithm of true distance",
)

STRICTER = [CURVED]
SIMILARITIES: dict[str, Similarity] = {each.name: each for each in (SIMILARITY, *STRICTER)}
