"""What a study found, in plain sentences. docs/statistics.md and docs/tradeoff.md define the measures."""

import numpy as np
import pandas as pd

from howfar.analysis.analyses.results import Results
from howfar.analysis.io.messages import count, first_few
from howfar.analysis.measures.conditions import CONDITIONS, PEOPLE
from howfar.analysis.measures.likeness import CANNOT_SAY, YES
from howfar.analysis.measures.paired import tests_of
from howfar.analysis.measures.similarities import STRICTER, StricterSimilarity
from howfar.analysis.models.predictions import BASELINE_PREFIX, CEILING
from howfar.analysis.report.formatting import AVERAGES, interval, label, label_with_gaps, number, probability, who
from howfar.analysis.stats.intervals import MIN_SCENES
from howfar.analysis.stats.reversal import ALPHA


def findings(results: Results) -> list[str]:
    """The report's findings, a few sentences each. A finding that does not apply to this study is left out."""
    parts = (
        about_ceiling,
        about_stricter,
        _best,
        about_accuracy,
        about_tradeoff,
        _noise_floor,
        _accurate_third,
        _robustness,
    )
    return [sentence for part in parts if (sentence := part(results))]


def about_tradeoff(results: Results) -> str:
    """Whether likeness to people follows an inverse U over accuracy. Empty without models.

    Compression alone often gives the paper's measure an inverse U, so the stricter similarities come first.
    """
    tradeoff = results.tradeoff
    if not results.predictions:
        return ""
    copies = ""
    if results.not_counted:
        why = "as copies of another model or of the truth, as trained on people, or as giving up on many points"
        copies = f" Not counted, {why}: {first_few(results.not_counted)}."
    if tradeoff.reversal is None:
        return f"Does similarity follow an inverse U over accuracy? There are {tradeoff.reason}.{copies}"
    lines, (low, high) = tradeoff.reversal.lines, tradeoff.knot_interval
    stricter = {each: results.tradeoffs["aligned", each.name] for each in STRICTER}
    sentences = [
        f"Beyond {each.beyond}, {'an' if own.inverse_u else 'no'} inverse U over accuracy is shown: {own.finding}."
        for each, own in stricter.items()
    ]
    verdict = "follows an inverse U" if tradeoff.inverse_u else "is not shown to follow an inverse U"
    doubts = [each.beyond for each, own in stricter.items() if tradeoff.inverse_u and not own.inverse_u]
    verdict += f", which {' or '.join(doubts)} alone may explain" if doubts else ""
    sentences += [
        f"The paper's measure of similarity {verdict}: {tradeoff.finding}.",
        f"Its slope on log RMSE is {number(lines.left.estimate, 2)} below {np.exp(lines.break_at):.3g} m "
        f"({probability(lines.left.p)}), and {number(lines.right.estimate, 2)} above ({probability(lines.right.p)}).",
    ]
    if tradeoff.inverse_u:
        relation = "below" if high < tradeoff.human_x else "above" if low > tradeoff.human_x else "a range that holds"
        sentences.append(
            f"Its peak lies between {np.exp(low):.3g} and {np.exp(high):.3g} m, {relation} the RMSE of the crowd of "
            f"{who(results.people)} ({np.exp(tradeoff.human_x):.3g} m)."
        )
    return " ".join(filter(None, [*sentences, tradeoff.assumption])) + copies


def about_stricter(results: Results) -> str:
    """Sentences on which models still resemble people under each stricter similarity. Empty without models.

    A stricter similarity also controls for a trivial reason to resemble people, such as compressing far distances.
    """
    models = results.ranking("aligned").query("role == 'model'")
    return "" if models.empty else " ".join(_who_shares_more(results, models, each) for each in STRICTER)


def _who_shares_more(results: Results, models: pd.DataFrame, similarity: StricterSimilarity) -> str:
    verdicts, more = models[similarity.verdict], f"more with {who(results.people)} than {similarity.beyond}"
    if (verdicts == CANNOT_SAY).all():
        return f"This study cannot say whether a model shares {more}, as {_why_no_verdict(results, similarity)}."
    sharing = models[verdicts == YES].sort_values(similarity.name, ascending=False)
    if sharing.empty:
        return (
            f"No model is shown to share {more}: {similarity.habit}, which any two estimators can have in common, "
            f"{_or_the_sensor(results)}may account for every similarity here."
        )
    named = first_few(
        (f"{label_with_gaps(row)} ({number(row[similarity.name], 2)})" for _, row in sharing.iterrows()), 3
    )
    sentence = (
        f"{len(sharing):,} of {count(len(models), 'model')} {'shares' if len(sharing) == 1 else 'share'} {more}. "
        f"By {similarity.label}, which takes that out: {named}."
    )
    if verdicts.iloc[0] == YES:
        return sentence
    return f"{sentence} The first by the paper's measure, {label(models.iloc[0])}, is not shown to."


def _or_the_sensor(results: Results) -> str:
    noise = results.aligned.truth_noise
    return f"and the depth sensor's error, taken as {noise:.1%}, " if noise else ""


def _why_no_verdict(results: Results, similarity: StricterSimilarity) -> str:
    if results.scenes < MIN_SCENES:
        return _too_few_scenes(results)
    return f"a test needs {MIN_SCENES} scenes with enough raters, and images with {similarity.lacking} do not count"


def _too_few_scenes(results: Results) -> str:
    return f"a test needs {MIN_SCENES} scenes, and these pictures are from {count(results.scenes, 'scene')}"


def about_accuracy(results: Results) -> str:
    """Sentences on the RMSE of people's average answer and of the median individual, both aligned and as given."""
    aligned, absolute = (results.human_scores(condition) for condition in CONDITIONS)
    average = AVERAGES[results.people.reference.method]
    between = interval(absolute["rmse_low_m"], absolute["rmse_high_m"])
    return (
        f"The crowd's {average} has an RMSE of {number(aligned['rmse_m'], 2)} m aligned, and "
        f"{number(absolute['rmse_m'], 2)} m as given (95% interval {between}). The median individual has "
        f"{number(aligned['rmse_individual_m'], 2)} m and {number(absolute['rmse_individual_m'], 2)} m."
    )


def about_ceiling(results: Results) -> str:
    """Sentences on how well two random halves of the people agree, and on the ceiling that follows from that.

    The ceiling is the similarity that a noiseless copy of people's errors would score. A warning is added if fewer than
    half of the splits were usable, which takes a rater of every point in each half.
    """
    splits = results.people.view.study.settings.analysis.splits
    if results.usable_splits >= splits / 2:
        return _ceiling(results)
    return (
        f"{_ceiling(results)} Only {results.usable_splits:,} of the {splits:,} splits left a rater of every point in "
        "each half, which intervals do not allow for: collect more raters, or go by similarity_full."
    )


def _ceiling(results: Results) -> str:
    human, people = results.human_scores("aligned"), who(results.people)
    if np.isnan(human["similarity"]):
        return f"No two halves of the {people} can be compared, so there is no similarity to report."
    between = interval(human["similarity_low"], human["similarity_high"])
    agreement = f"r = {number(human['similarity'], 2)}, 95% interval {between}"
    if np.isnan(human["similarity_low"]):
        return (
            f"Two halves of the {people} agree at r = {number(human['similarity'], 2)}. There are no intervals, "
            f"as {_too_few_scenes(results)}."
        )
    if human["similarity"] - human["similarity_low"] > 3 * results.aligned.similarity.margin[PEOPLE]:
        agreement += "; its low end is for a sample in which more careless people pass the screening"
    if not human["similarity_low"] > 0:
        return f"Two halves of the {people} do not reliably err alike ({agreement}), so similarities mean little."
    return (
        f"Two halves of the {people} make similar errors ({agreement}), so a noiseless copy of their pattern would "
        f"score {results.aligned.ceiling:.2f}: the ceiling. "
        + " ".join(_stricter_ceiling(results, each) for each in STRICTER)
    )


def _stricter_ceiling(results: Results, similarity: StricterSimilarity) -> str:
    human, name, beyond = results.human_scores("aligned"), similarity.name, similarity.beyond
    if human[similarity.verdict] == CANNOT_SAY:
        return f"Whether that is more than {beyond} cannot be said, as {_why_no_verdict(results, similarity)}."
    between = interval(human[f"{name}_low"], human[f"{name}_high"])
    agreement = f"{similarity.qualifier} r = {number(human[name], 2)}, {between}"
    if human[similarity.verdict] == YES:
        ceiling = results.aligned.likeness[similarity].ceiling
        return f"They share more than {beyond} ({agreement}; ceiling {ceiling:.2f})."
    return f"They are not shown to share more than {beyond} ({agreement})."


def _best(results: Results) -> str:
    models = results.ranking("aligned").query("role == 'model'")
    if models["similarity"].isna().all():
        return ""
    best, accurate = models.iloc[0], models.sort_values("rmse_common_m").iloc[0]
    of_ceiling = best["similarity_normalised"]
    share = f", {of_ceiling:.0%} of the ceiling" if np.isfinite(of_ceiling) else ""
    sentences = [
        f"By the paper's measure, which counts compression as shared, the highest similarity is that of "
        f"{label_with_gaps(best)}: {number(best['similarity'], 2)}{share}."
    ]
    if models["similarity_low"].notna().any() and not (models["similarity_low"] > 0).any():
        sentences.insert(0, "No model's similarity is reliably above 0.")
    tests = tests_of(results.paired, best["model"]).dropna()
    ahead = (tests["q"] < ALPHA) & (tests["difference"] > 0)
    for opponents, if_ahead, otherwise in (
        (tests.index.isin(models["model"]), "is reliably ahead of every other model", "cannot be told apart from"),
        (tests.index.str.startswith(BASELINE_PREFIX), "beats the baselines", "does not reliably beat"),
    ):
        if opponents.any():
            unbeaten = tests.index[opponents & ~ahead]
            sentences.append(f"It {otherwise} {first_few(unbeaten, 3)}." if len(unbeaten) else f"It {if_ahead}.")
    if CEILING in tests.query("q < @ALPHA and difference < 0").index:
        sentences.append("It falls reliably short of the ceiling.")
    if len(models) > 1:
        sentences.append(
            f"The most accurate, {label_with_gaps(accurate)} (RMSE {accurate['rmse_common_m']:.3g} m), "
            f"scores {number(accurate['similarity'], 2)}."
        )
    return " ".join(sentences)


def _noise_floor(results: Results) -> str:
    """Sentences on whether noise can explain why the most accurate models are less similar to people.

    Empty unless they reliably are less similar.
    """
    floor, reversal = results.noise_floor, results.tradeoff.reversal
    if floor is None or reversal is None or floor.curve.outcome == "no decline" or not reversal.lines.left.p < ALPHA:
        return ""
    curve = floor.curve
    if curve.outcome == "explained":
        finding = (
            f"could be an artefact: noise of {curve.flattening_floor:.1%} of the distance in every model explains it"
        )
    elif curve.outcome == "inconclusive":
        doubtful = curve.floors[np.argmax(~(curve.lows > 0))]
        finding = f"may be an artefact: with noise of {doubtful:.1%} of the distance in every model, it is not reliable"
    else:
        limit = floor.summary()["limited_by"]
        finding = f"survives any noise floor up to {curve.floors[-1]:.1%} of the distance, the most that {limit} allows"
    return f"The decline among accurate models {finding}. The data alone cannot tell noise from a model's own strategy."


def _accurate_third(results: Results) -> str:
    third = results.accurate_third
    if third is None:
        return ""
    if np.isnan(third["p"]):
        among, with_people = number(third["with_each_other"], 2), number(third["with_people"], 2)
        return (
            f"The most accurate third agree at r = {among} with each other, and {with_people} with "
            f"{who(results.people)} (untested)."
        )
    relation = "not reliably more or less" if third["p"] >= ALPHA else "more" if third["difference_low"] > 0 else "less"
    return (
        f"Across families, the {count(len(third['models']), 'most accurate model')} agree {relation} with each other "
        f"(r = {number(third['with_each_other'], 2)}) than with {who(results.people)} "
        f"({number(third['with_people'], 2)}; {probability(third['p'])})."
    )


def _robustness(results: Results) -> str:
    variants = results.sensitivity[0].set_index("variant")
    choices = variants[variants.index.str.contains("fence|answer")].dropna(subset="spearman_r")
    if choices.empty:
        return ""
    changed = choices.index[choices["inverse_u"].isna() | (choices["inverse_u"] != results.tradeoff.inverse_u)]
    fences = "another choice of screening fence, or " if results.people.screening.fence else ""
    sentence = (
        f"With {fences}another way of averaging the answers, the ranking correlates with this one at "
        f"{number(choices['spearman_r'].min())} at the least (Spearman)."
    )
    if results.tradeoff.inverse_u is None:
        return sentence
    return sentence + (
        f" The paper's inverse-U verdict changes with: {first_few(changed)}."
        if len(changed)
        else " Its inverse-U verdict stays."
    )
