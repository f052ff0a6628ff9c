"""What the screening did, in plain sentences for the terminal and the report."""

from itertools import takewhile

import numpy as np

from howfar.analysis.io.messages import count
from howfar.analysis.people.exclusion_rules import BY_NAME, RULES
from howfar.analysis.people.reference import MIN_RATERS
from howfar.analysis.people.screened import People
from howfar.analysis.people.screening import SCALE_IQRS
from howfar.analysis.report.formatting import number
from howfar.analysis.study.stimuli import MIN_POINTS


def about_people(people: People) -> list[str]:
    """Sentences on how many people, answers and points the screening kept and dropped."""
    summary = people.summary()
    everyone = count(summary["participants"], "simulated participant" if summary["simulated"] else "participant")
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
        sentences.append(
            f"No image has {MIN_POINTS} points, so all are pooled as one image, and intervals resample points."
        )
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
        f"{first_excluded}We excluded people if {'; or if '.join(rules)}. In all, that applied to "
        f"{summary['participants'] - summary['kept'] - summary['pending']:,} of the {summary['participants']:,}."
        f"{pending} This left {summary['kept']:,}, and a median of {people.reference.points['raters'].median():g} "
        "raters per point.",
    ]
    if people.reference.method == "scaled":
        sentences.append("Each person's answers were scaled by their median ratio to the other kept people's.")
    return sentences
