"""How treatments are compared, in words for a paper's methods and for a preregistration."""

from howfar.analysis.measures.own_answers import MEASURES
from howfar.analysis.report.tense import Tense
from howfar.analysis.study.settings import Settings

DEFINITIONS = (
    "Scale is the geometric mean of answer / true distance. The exponent is the mean of each participant's slope of "
    "log answer on log true distance; below 1, far distances are compressed. Noise is the standard deviation of log "
    "answers about their point's mean, once each participant's own line is removed, corrected for the number of raters."
)


def size_in_words(measure: str, size: float) -> str:
    """A size of effect, such as "0.1" for the exponent, or "5%" for scale."""
    return f"{100 * size:.3g}%" if MEASURES[measure].is_ratio else f"{size:.3g}"


def comparison_methods(settings: Settings, tense: Tense, *, with_effects: bool, with_primary: bool = True) -> str:
    """The measures, the tests and their correction.

    The flags add the definition of effect similarity, and any primary test.
    """
    luck = ", and, where treatments are screened separately, for the sampling error of the exclusion thresholds"
    sentences = [
        f"Treatments {tense.were} compared with the control on three measures of the kept participants' own answers.",
        DEFINITIONS,
        f"Each difference {tense.was} estimated by least squares, as a log ratio for scale and noise, with an effect "
        "for each point and for each participant where the two treatments share them.",
        f"Standard errors {tense.were} clustered by participant and by scene (Cameron, Gelbach and Miller, 2011), with "
        f"a correction for few clusters{luck * (settings.screening.fence != 'none')}.",
        f"Tests {tense.were} two-sided t tests, with one degree of freedom fewer than the effective number of "
        "participants or of scenes, whichever is smaller.",
    ]
    if hypothesis := (settings.hypothesis if with_primary else None):
        measure, size = MEASURES[hypothesis.measure], hypothesis.smallest_effect
        bounds = f"ratios of {1 / (1 + size):.3f} and {1 + size:.3f}" if measure.is_ratio else f"±{size:.3g}"
        sentences.append(
            f"The one primary test {tense.was} of the {measure.label} under “{hypothesis.treatment}”, at the 5% level "
            f"without correction. Its verdict is equivalence if the 90% interval lies within {bounds} (two one-sided "
            "tests). Otherwise it is an effect if p < 0.05, and undecided if not."
        )
    sentences.append(
        f"The {'other ' * bool(hypothesis)}tests {tense.were} corrected together for the false discovery rate "
        "(Benjamini and Hochberg, 1995)."
    )
    if with_effects:
        sentences.append(
            "A treatment's effect at a point is the mean log answer under it less that under the control, and for a "
            "model its log ratio. A relative model is first put on the truth's scale, by regressing it on the truth "
            "and inverting that line. Effect similarity is the partial correlation of a model's effect with that of a "
            "random half of the participants, controlling true distance, its square root and its logarithm. Its "
            f"intervals {tense.were} taken over scenes, and its tests {tense.were} corrected among themselves."
        )
    again = "with the threshold for agreement measured from the "
    again += {
        "median": "lower quartile in place of the median, and with nobody excluded as an outlier",
        "q1": "median in place of the lower quartile, and with nobody excluded as an outlier",
        "none": "median and from the lower quartile, which exclude outliers",
    }[settings.screening.fence]
    return " ".join([*sentences, f"Every test {tense.was} repeated {again}."])
