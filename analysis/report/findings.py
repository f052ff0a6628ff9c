"""What a study found, in plain sentences."""

import numpy as np

from howfar.analysis.messages import count, some
from howfar.analysis.models.predictions import BASELINE_PREFIX, CEILING
from howfar.analysis.report.sentences import interval, label, number, probability, who
from howfar.analysis.scoring.paired import tests_of
from howfar.analysis.scoring.results import Results
from howfar.analysis.scoring.sensitivity import AS_SCORED
from howfar.analysis.stats.reversal import ALPHA


def findings(results: Results) -> list[str]:
    parts = (about_ceiling, _best, about_tradeoff, _noise_floor, _accurate_third, _robustness)
    return [sentence for part in parts if (sentence := part(results))]


def about_tradeoff(results: Results) -> str:
    tradeoff = results.tradeoff
    if tradeoff.reversal is None:
        return f"Does similarity follow an inverse U over accuracy? There are {tradeoff.reason}."
    lines = tradeoff.reversal.lines
    verdict = "follows an inverse U" if tradeoff.inverse_u else "is not shown to follow an inverse U"
    return (
        f"Similarity {verdict} over accuracy: {tradeoff.reason}. Its slope on log RMSE is "
        f"{number(lines.left.estimate, 2)} below {np.exp(lines.break_at):.3g} m ({probability(lines.left.p)}), and "
        f"{number(lines.right.estimate, 2)} above ({probability(lines.right.p)}). "
        f"The RMSE of {who(results.people)} is {np.exp(tradeoff.human_x):.3g} m."
    )


def about_ceiling(results: Results) -> str:
    splits = results.people.study.settings.analysis.splits
    if results.usable_splits >= splits / 2:
        return _ceiling(results)
    return (
        f"{_ceiling(results)} Only {results.usable_splits:,} of the {splits:,} splits left a rater of every point in "
        "each half, which intervals do not allow for: collect more raters, or go by similarity_full."
    )


def _ceiling(results: Results) -> str:
    human, people = results.ranking("aligned").iloc[0], who(results.people)
    if np.isnan(human["similarity"]):
        return f"No two halves of the {people} can be compared, so there is no similarity to report."
    between = interval(human["similarity_low"], human["similarity_high"])
    agreement = f"r = {number(human['similarity'], 2)}, 95% interval {between}"
    if human["similarity"] <= 0 or human["similarity_low"] <= 0:
        return f"Two halves of the {people} do not reliably err alike ({agreement}), so similarities mean little."
    return (
        f"Two halves of the {people} make similar errors ({agreement}), so a noiseless copy of their pattern would "
        f"score {results.aligned.ceiling:.2f}: the ceiling."
    )


def _best(results: Results) -> str:
    models = results.ranking("aligned").query("role == 'model'")
    if models["similarity"].isna().all():
        return "" if len(models) else "No model has been scored yet."
    best, accurate = models.iloc[0], models.sort_values("rmse_common_m").iloc[0]
    tests = tests_of(results.paired, best["model"])
    rivals, baselines = tests[tests.index.isin(models["model"])], tests[tests.index.str.startswith(BASELINE_PREFIX)]
    tied = rivals.index[rivals["q"] >= ALPHA]
    unbeaten = baselines.dropna().query("q >= @ALPHA or difference <= 0").index
    share = (
        f", {best['similarity_normalised']:.0%} of the ceiling" if np.isfinite(best["similarity_normalised"]) else ""
    )
    sentences = [f"The highest similarity is that of {label(best)}: {number(best['similarity'], 2)}{share}."]
    if len(rivals):
        sentences.append(
            f"It cannot be told apart from {some(tied, 3)}."
            if len(tied)
            else "It is reliably ahead of every other model."
        )
    if CEILING in tests.query("q < @ALPHA and difference < 0").index:
        sentences.append("It falls reliably short of the ceiling.")
    sentences.append(f"It does not reliably beat {some(unbeaten)}." if len(unbeaten) else "It beats the baselines.")
    if len(models) > 1:
        sentences.append(
            f"The most accurate, {label(accurate)} (RMSE {accurate['rmse_common_m']:.3g} m), "
            f"scores {number(accurate['similarity'], 2)}."
        )
    return " ".join(sentences)


def _noise_floor(results: Results) -> str:
    """Only a decline that is there needs explaining."""
    floor, reversal = results.noise_floor, results.tradeoff.reversal
    if floor is None or reversal is None or floor.curve.slopes[0] <= 0 or not reversal.lines.left.p < ALPHA:
        return ""
    caveat = "The data alone cannot tell a model's noise from a strategy of its own."
    if floor.curve.flattening_floor is not None:
        return (
            "The decline among accurate models could be an artefact: noise of "
            f"{floor.curve.flattening_floor:.1%} of the distance in every model would account for it. {caveat}"
        )
    return (
        f"The decline among accurate models survives any noise floor up to {floor.curve.floors[-1]:.1%} of the "
        f"distance, the most that {floor.summary()['limited_by']} allows. {caveat}"
    )


def _accurate_third(results: Results) -> str:
    third = results.accurate_third
    if third is None or np.isnan(third["p"]):
        return ""
    relation = "not reliably more or less" if third["p"] >= ALPHA else "more" if third["difference_low"] > 0 else "less"
    return (
        f"Across families, the {count(len(third['models']), 'most accurate model')} agree {relation} with each other "
        f"(r = {number(third['with_each_other'], 2)}) than with {who(results.people)} "
        f"({number(third['with_people'], 2)}; {probability(third['p'])})."
    )


def _robustness(results: Results) -> str:
    variants = results.sensitivity[0].set_index("variant")
    choices = variants[variants.index.str.contains("fence|median")].dropna(subset="spearman_r")
    if choices.empty:
        return ""
    changed = choices.index[
        choices["inverse_u"].isna() | (choices["inverse_u"] != variants.loc[AS_SCORED, "inverse_u"])
    ]
    sentence = (
        "With another screening fence, none, or the median answer, the ranking correlates with this one at "
        f"{number(choices['spearman_r'].min())} at the least (Spearman)."
    )
    if results.tradeoff.inverse_u is None:
        return sentence
    return sentence + (
        f" The verdict on the inverse U changes with: {some(changed)}." if len(changed) else " The verdict stays."
    )
