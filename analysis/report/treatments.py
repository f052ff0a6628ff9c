"""What a study's treatments did, in plain sentences."""

import pandas as pd

from howfar.analysis.analyses.experiment import Experiment
from howfar.analysis.io.messages import count, first_few
from howfar.analysis.models.predictions import HUMAN
from howfar.analysis.report.formatting import interval, number, probability, who
from howfar.analysis.report.screening import warnings_about
from howfar.analysis.stats.reversal import ALPHA
from howfar.analysis.study.settings import Treatment

NAMES = {
    "scale": "scale",
    "compression": "compression exponent",
    "rmse_m": "aligned RMSE (m)",
    "agreement": "agreement",
}


def treatment_findings(experiment: Experiment) -> list[str]:
    """A finding for each treatment but the control: how it changed people's answers, and which models changed alike."""
    table, people = experiment.treatments, who(experiment.control.people)
    if table is None:
        return []
    control, findings = experiment.control.people.view.treatment.name, []
    for name, results in list(experiment.by_treatment.items())[1:]:
        changes = [
            f"{NAMES[row['measure']]} {row['difference']:+.3f} "
            f"({interval(row['difference_low'], row['difference_high'], 3)}; {probability(row['q'], 'q')})"
            for _, row in table[(table["treatment"] == name) & (table["q"] < ALPHA)].iterrows()
        ]
        found = (
            f"changed for {people}: {', '.join(changes)}" if changes else f"is not shown to change {people}'s figures"
        )
        effects = experiment.effects
        own = "" if effects is None else _about_effect(effects[effects["treatment"] == name], people)
        findings.append(f"“{name}”, against “{control}”, {found}. {own}".strip())
        findings += [f"Under “{name}”: {warning}" for warning in warnings_about(results.people)]
    return findings


def _about_effect(rows: pd.DataFrame, people: str) -> str:
    if rows.empty:
        return ""
    human, models = rows[rows["model"] == HUMAN].iloc[0], rows[rows["model"] != HUMAN]
    agreement = f"r = {number(human['effect_similarity'], 2)}"
    if not (human["q"] < ALPHA and human["effect_similarity"] > 0):
        return f"Point by point, halves of the {people} are not shown to be moved alike ({agreement})."
    sentence = f"Point by point, it moves halves of the {people} alike ({agreement}; ceiling {human['ceiling']:.2f})."
    if models.empty:
        return sentence
    alike = models[(models["q"] < ALPHA) & (models["effect_similarity"] > 0)]
    best = alike.sort_values("effect_similarity", ascending=False)
    named = first_few((f"{row['model']} ({row['effect_similarity']:.2f})" for _, row in best.iterrows()), 3)
    if alike.empty:
        return f"{sentence} No model is shown to be affected at the same points as {people} are."
    share = f"{len(alike):,} of {count(len(models), 'model')} ({named}) {'is' if len(alike) == 1 else 'are'}"
    return f"{sentence} {share} affected at the same points as {people} are."


def described(treatment: Treatment) -> str:
    """What a treatment does, in a few words. Empty if its settings do not say."""
    parts = {
        "the researchers' own edits": treatment.pictures,
        f"cropped to the central {treatment.crop:.0%} of width and height": treatment.crop < 1,
        "mirrored": treatment.mirror,
        "turned through 180°": treatment.upside_down,
        "in grey": treatment.grey,
        f"blurred with σ = {100 * treatment.blur:.3g}% of the width": treatment.blur,
        f"shown for {treatment.exposure_ms} ms in each trial, then masked": treatment.exposure_ms,
        f"{treatment.visual_angle_deg or 0:g}° wide": treatment.visual_angle_deg,
    }
    return ", ".join(words for words, applies in parts.items() if applies)
