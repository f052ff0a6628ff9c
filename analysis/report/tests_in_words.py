"""How treatments are compared, in words that suit both a paper's methods and a preregistration."""

from howfar.analysis.measures.own_answers import MEASURES
from howfar.analysis.study.settings import Settings

DEFINITIONS = (
    "Treatments are compared with the control on three measures of the kept participants' own answers. Scale is the "
    "geometric mean of answer / true distance. The exponent is the mean of each participant's slope of log answer on "
    "log true distance. Noise is the standard deviation of log answers about their point's mean, once each "
    "participant's own line is removed, corrected for the number of raters. Scale and noise are tested as log ratios."
)
TESTS = (
    "Each difference is a least-squares coefficient, with an effect for each point and for each participant where the "
    "two treatments share them. Its standard error is clustered by participant and by scene (Cameron, Gelbach and "
    "Miller, 2011), with a correction for few clusters. Tests are two-sided t tests, whose degrees of freedom are one "
    "less than the effective number of participants or of scenes, whichever is smaller."
)
EFFECTS = (
    "A treatment's effect at a point is the mean log answer under it less that under the control, and for a model its "
    "log ratio. A relative model is first put on the truth's scale by regressing it on the truth and inverting that "
    "line. Effect similarity is the partial correlation of a model's effect with that of a random half of the "
    "participants, controlling true distance, its square root and its logarithm, with intervals over scenes."
)


def size_in_words(measure: str, size: float) -> str:
    """A size of effect, such as "0.1" for the exponent, or "5%" for scale."""
    return f"{100 * size:.3g}%" if MEASURES[measure].is_ratio else f"{size:.3g}"


def comparison_methods(settings: Settings, *, with_effects: bool) -> str:
    """The measures, the tests and their correction. `with_effects` adds the definition of effect similarity."""
    correction = "The tests are corrected together for the false discovery rate (Benjamini and Hochberg, 1995)."
    if hypothesis := settings.hypothesis:
        measure, size = MEASURES[hypothesis.measure], hypothesis.smallest_effect
        bounds = f"ratios of {1 / (1 + size):.3f} and {1 + size:.3f}" if measure.is_ratio else f"±{size:.3g}"
        correction = (
            f"The one primary test is of the {measure.label} under “{hypothesis.treatment}”, at the 5% level without "
            f"correction. Its verdict is equivalence if the 90% interval lies within {bounds} (two one-sided tests); "
            "otherwise it is an effect if p < 0.05, and else undecided. The other tests are corrected together for the "
            "false discovery rate (Benjamini and Hochberg, 1995)."
        )
    again = (
        "the other fence for outliers, and with none"
        if settings.screening.fence != "none"
        else "each fence for outliers"
    )
    return " ".join([DEFINITIONS, TESTS, correction, *([EFFECTS] * with_effects), f"All are repeated with {again}."])
