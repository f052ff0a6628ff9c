"""What the draft preregistration says of the hypothesis, the sample size and the analysis."""

from howfar.analysis.measures.own_answers import MEASURES
from howfar.analysis.report.tense import Tense
from howfar.analysis.report.tests_in_words import comparison_methods, size_in_words
from howfar.analysis.study import Study
from howfar.app.planning.contrasts import ContrastPlan
from howfar.app.planning.preregistration import preregistration
from howfar.app.planning.projection import POWER, Projection


def draft(study: Study, contrasts: list[ContrastPlan], projection: Projection | None, basis: str) -> str:
    """The draft preregistration. `basis` says what the plan rests on, such as "a pilot of 20 participants"."""
    settings = study.settings
    sizes = [_about_contrast(each) for each in contrasts]
    if projection:
        raters = settings.design.raters_per_image
        sizes.append(
            f"With {raters} raters, the average answer has a reliability of {projection.reliability(raters):.2f}."
        )
    sample_size = "\n\n".join([f"These forecasts rest on {basis}.", *sizes])
    analysis = [SIMILARITY.format(splits=settings.analysis.splits)]
    if len(settings.treatments) > 1:
        with_effects = len(settings.edited_treatments) > 1
        analysis.insert(0, comparison_methods(settings, Tense.FUTURE, with_effects=with_effects))
    return preregistration(study, sample_size, "\n\n".join(analysis), _hypothesis(study))


SIMILARITY = (
    "Each model, and the average answer, will be aligned to the truth by least-squares scale and shift. A model's "
    "similarity to people is its partial correlation, controlling true distance, with the average answer of a random "
    "half of the raters, over {splits:,} splits (Kubota and Fukiage, arXiv:2512.08163). Its intervals will allow for "
    "new scenes and new raters."
)


def _hypothesis(study: Study) -> str:
    if (hypothesis := study.settings.hypothesis) is None:
        return ""
    return (
        f"The treatment “{hypothesis.treatment}” changes the {MEASURES[hypothesis.measure].label} of people's distance "
        f"judgments, compared with the control, “{study.control.treatment.name}”. The smallest effect of interest is "
        f"{size_in_words(hypothesis.measure, hypothesis.smallest_effect)}, in either direction."
    )


def _about_contrast(plan: ContrastPlan) -> str:
    test = "the primary test" if plan.is_primary else "a test that is corrected for the others"
    sentence = (
        f"The study has {min(plan.power, 0.99):.0%} power{' or more' if plan.power > 0.99 else ''} to find that "
        f"“{plan.treatment}” changes the {MEASURES[plan.measure].label} by "
        f"{size_in_words(plan.measure, plan.difference)}, in {test}."
    )
    ways = [each for each in (plan.by_images(), plan.by_raters()) if each]
    if plan.power >= POWER or not ways:
        return sentence
    needed = ", or ".join(f"{each.images:,} images with {each.raters:,} raters each" for each in ways)
    return f"{sentence} For {POWER:.0%} it would need {needed}."
