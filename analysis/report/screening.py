"""What the screening did, in plain sentences for the terminal and the report."""

from itertools import takewhile
from typing import Any

import numpy as np

from howfar.analysis.io.messages import count
from howfar.analysis.people.chance import CONFIDENCE, MANY
from howfar.analysis.people.exclusion_rules import AT_CHANCE, AT_CHANCE_WITHIN, BY_NAME, ONE_NUMBER, RULES, WRONG_UNIT
from howfar.analysis.people.reference import MIN_RATERS
from howfar.analysis.people.scale_groups import ScaleGroups, Verdict
from howfar.analysis.people.screened import People
from howfar.analysis.people.screening import SCALE_IQRS
from howfar.analysis.report.formatting import number
from howfar.analysis.study.stimuli import MIN_POINTS

CHOOSE = "To leave a group out, find its people by scale_fitted in participants.csv and name them in screening.exclude."
CHECK = (
    "The answers cannot prove which group is right, so check that the reference's scale is plausible. If it is not, "
    "find the other group by scale_fitted in participants.csv and name its people in screening.exclude."
)
MIXED = "The reference mixes both groups, so do not trust its scale or its absolute errors."
WHAT_WAS_DONE: dict[Verdict, str] = {
    "far": "The group with the larger answers seems to have given feet as metres, and is left out.",
    "near": "The group with the smaller answers seems to have given metres as feet, and is left out.",
    "not like feet": f"A mix-up of feet and metres would give 3.28, so neither group is left out. {MIXED} {CHOOSE}",
    "overlapping": f"Some may have confused feet and metres, but the groups overlap too much to tell who. {MIXED}",
    "too even": f"One group seems to have confused feet and metres, but the answers cannot say which. {MIXED} {CHOOSE}",
}


def about_people(people: People) -> list[str]:
    """Sentences on how many people, answers and points the screening kept and dropped."""
    summary = people.summary()
    everyone = _people(summary["participants"], summary["simulated"])
    voided = f"Void, as the person gave one over that in the same image: {summary['answers_voided']:,}. "
    voided = voided if summary["answers_voided"] else ""
    pending = f" Pending, until more people have judged their images: {summary['pending']:,}."
    pending = pending if summary["pending"] else ""
    near, far = summary["answers_at_near_end"], summary["answers_at_far_end"]
    at_ends = f"At the scale's near end: {near:,}. At its far end: {far:,}." if people.answers.collected_here else ""
    sentences = [
        f"Kept {summary['kept']:,} of {everyone}.{pending} The reference has {count(summary['points'], 'point')} "
        f"on {count(summary['images'], 'image')}.",
        f"Answers: {summary['answers']:,}. Unusable (empty, 0 or less, or over {people.cut_off_m:.4g} m): "
        f"{summary['answers_unusable'] - summary['answers_voided']:,}. {voided}{at_ends}".strip(),
    ]
    if np.isfinite(summary["retest_r"]):
        sentences.append(f"The median test–retest correlation, at points judged twice, was {summary['retest_r']:.2f}.")
    if summary["points_dropped"] or summary["images_dropped"]:
        sentences.append(
            f"Dropped {count(summary['points_dropped'], 'point')} with fewer than {MIN_RATERS} kept raters, and "
            f"{count(summary['images_dropped'], 'image')} left with too few points."
        )
    if summary["pooled"]:
        sentences.append(f"No image has {MIN_POINTS} points, so all are pooled as one image.")
    return sentences + warnings_about(people)


def warnings_about(people: People) -> list[str]:
    """What a reader must know about a crowd with many careless people. The report sets apart what starts "Warning"."""
    summary, fenced, warnings = people.summary(), people.view.study.settings.screening.fence != "none", []
    if groups := _scale_groups(summary):
        done = WHAT_WAS_DONE[groups.verdict]
        if groups.verdict in ("far", "near"):
            done = f"{done} {CHECK}" if fenced else MIXED
        warnings.append(f"Warning: {_two_groups(groups, summary['simulated'])} {done}")
    if kept := summary.get("kept_for_want_of_a_fence"):
        warnings.append(
            f'Warning: screening.fence = "none" keeps {_people(kept, summary["simulated"])} who agreed with the others '
            "no better than chance, or seemed to confuse feet and metres. Remove that setting to exclude them."
        )
    return warnings


def _scale_groups(summary: dict[str, Any]) -> ScaleGroups | None:
    """The two groups of scales in a summary, if it has any. An older benchmark's summary lacks the key."""
    return ScaleGroups(**summary["scale_groups"]) if summary.get("scale_groups") else None


def _two_groups(groups: ScaleGroups, simulated: bool) -> str:
    return (
        f"The crowd's scales fall into two groups: {_people(groups.far, simulated)} gave answers "
        f"{groups.ratio:.2f} times as large as the other {groups.near:,} did."
    )


def _people(size: int, simulated: bool) -> str:
    return count(size, "simulated participant" if simulated else "participant")


def _methods_for_the_careless(summary: dict[str, Any]) -> list[str]:
    """The methods' sentences on the rules that hold when many are careless, for those rules that were in force."""
    flow, sentences = summary.get("flow", {}), []
    if AT_CHANCE.reason in flow:
        where = f"over all answers, provided that {MANY:.0%} of the crowd were at chance ({flow[AT_CHANCE.reason]:,})"
        if AT_CHANCE_WITHIN.reason in flow:
            where = f"within pictures ({flow[AT_CHANCE_WITHIN.reason]:,} people), and {where}"
        sentences.append(
            f"As quartiles fail when many are careless, we also excluded people if the {CONFIDENCE:.1%} Fisher "
            "interval of their correlation with the others, in logarithms, reached down to 0 and not up to the crowd's "
            f"upper quartile. We applied this {where}."
        )
    groups = _scale_groups(summary)
    if groups or WRONG_UNIT.reason in flow:
        tested = "We fitted log answer = person + point, and tested people's scales for two groups (Engelman–Hartigan)."
        found = _two_groups(groups, summary["simulated"]) if groups else "The test found none."
        taken = flow.get(WRONG_UNIT.reason, 0)
        done = f" That excluded a further {taken:,}, as having confused feet and metres." if taken else ""
        sentences.append(f"{tested} {found}{done}")
    return sentences


def screening_methods(people: People) -> list[str]:
    """The sentences that a methods paragraph needs on which answers and people were left out, and why."""
    summary, settings, max_m = people.summary(), people.view.study.settings, people.cut_off_m
    voided = summary["answers_voided"]
    with_them = f", and with the last, the {voided:,} that the same person gave for the same image" if voided else ""
    start = "median" if settings.screening.fence == "median" else "lower quartile"
    rules = [
        f"their correlation with the median of the others was undefined or more than 1.5 interquartile ranges below "
        f"the {start} (r < {number(summary['threshold'], 2)})"
    ]
    if settings.screening.fence == "none":
        rules = [
            "their correlation with the median of the others was undefined",
            "most of their answers were out of range",
        ]
    if np.isfinite(summary["highest_scale"]):  # a benchmark of format 1 was screened without these two rules
        rules += [
            "most of their answers were out of range",
            f"their median ratio to the others was outside {summary['lowest_scale']:.2f}–"
            f"{summary['highest_scale']:.2f} ({SCALE_IQRS} interquartile ranges beyond the quartiles, "
            "and a factor of 2)",
        ]
    if ONE_NUMBER.reason in summary.get("flow", {}):
        rules.append(f"they gave {ONE_NUMBER.reason}")
    standard = next(iter(RULES)).reason
    if inattentive := summary.get("flow", {}).get(standard, summary["failed_attention"]):
        rules.append(f"they failed two attention checks ({inattentive:,})")
    own = takewhile(lambda rule: rule[0] != standard, summary.get("flow", {}).items())
    first = [f"{'reasons recorded individually' if rule == BY_NAME else rule} ({taken:,})" for rule, taken in own]
    first_excluded = (
        f"Our own rules came first, with the number that each excluded: {'; '.join(first)}. " if first else ""
    )
    pending = (
        f" Too few others had judged the images of a further {summary['pending']:,}." if summary["pending"] else ""
    )
    sentences = [
        f"Of {count(summary['answers'], 'answer')}, {summary['answers_unusable'] - voided:,} were discarded as "
        f"missing, not positive or above {max_m:.3g} m{with_them}.",
        f"{first_excluded}We excluded people if {'; or if '.join(rules)}.",
        *_methods_for_the_careless(summary),
        "In all, these rules excluded "
        f"{summary['participants'] - summary['kept'] - summary['pending']:,} of the {summary['participants']:,}."
        f"{pending} This left {summary['kept']:,}, and a median of {people.reference.points['raters'].median():g} "
        "raters per point.",
    ]
    if people.reference.method == "scaled":
        sentences.append("Each person's answers were scaled by their median ratio to the other kept people's.")
    return sentences
