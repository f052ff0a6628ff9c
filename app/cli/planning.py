"""Planning a study's size and cost: power, and recruit plan."""

from typing import TYPE_CHECKING, Any

import click

from howfar.analysis.io.messages import command_line, count
from howfar.app.cli.common import (
    AMOUNT,
    Number,
    as_mapping,
    conclude,
    echo_table,
    study_argument,
)

if TYPE_CHECKING:
    from howfar.analysis.study import Study
    from howfar.app.planning.budget import Plan
    from howfar.app.planning.contrasts import ContrastPlan
    from howfar.app.planning.sample_size import Power, SampleSize

SIZES = ["images", "raters", "people to pay", "cost, with fees"]

exclusions_option = click.option(
    "--exclusions",
    type=Number(0, 0.9),
    default=0.15,
    show_default=True,
    metavar="SHARE",
    help="Allow for the screening to exclude this share of the people. They are still paid, and others must take "
    "their places.",
)


@click.command()
@study_argument
@click.option(
    "--budget",
    type=AMOUNT,
    help="Also show how many images or raters this sum would pay for. Give it in the study's currency, as in 500.",
)
@click.option(
    "--images",
    type=click.IntRange(1),
    metavar="N",
    help="Plan for this many images. The default is the number that the study has.",
)
@exclusions_option
def plan(study: "Study", budget: int | None, images: int | None, exclusions: float) -> None:
    """Work out the people, time and money that are needed.

    This only calculates. It contacts nobody, and spends nothing.
    """
    from howfar.analysis.study.workload import points_each
    from howfar.app.collection.headcount import real_headcount
    from howfar.app.planning.budget import plan, with_excluded
    from howfar.app.recruitment.costs import money
    from howfar.app.recruitment.platforms.registry import recruiter_of

    planned, recruit, treatments = plan(study, images, exclusions), study.settings.recruit, len(study.treatments)
    so_far = None if images else real_headcount(study)
    images, raters, terms, people = planned.images, count(planned.raters, "rater"), planned.terms, planned.people_paid
    each = f"each, under each of {treatments} treatments" if treatments > 1 else "each"
    hourly = money(terms.hourly_cents, terms.currency)
    if (judged := points_each(study.settings, planned.points)) < planned.points:
        click.echo(
            f"A person has one look at an image, and judges {judged} of its {planned.points} points. So every point "
            "needs raters of its own."
        )
    echo_table(
        [f"{count(images, 'image')}, {raters} {each}", ""],
        [
            ["People whose answers are kept", f"{planned.people_kept:,}"],
            [f"People to pay, if {exclusions:.0%} are excluded", f"{people:,}"],
            ["Minutes each" + ("" if recruit.minutes else ", estimated"), str(terms.minutes)],
            [f"Reward each, at {hourly} an hour", money(terms.reward_cents, terms.currency)],
            ["Rewards", money(terms.rewards(people), terms.currency)],
            [
                f"Fees to {recruiter_of(study).name}, at {terms.fee_percent:.3g}% before any tax",
                money(terms.fees(people), terms.currency),
            ],
            ["Total", money(planned.cents, terms.currency)],
        ],
    )
    if so_far:
        more = with_excluded(so_far.still_needed, exclusions)
        click.echo(
            f"\nThat table is for a study that starts afresh. This one has the answers of "
            f"{count(so_far.finished, 'person', 'people')} and needs {so_far.still_needed:,} more, which makes "
            f"{sum(so_far):,} in all. Allowing for exclusions, expect to pay "
            f"{count(more, 'more person', 'more people')}, at a cost of {money(terms.cost(more), terms.currency)}."
        )
    if budget:
        people, most_images, most_raters = planned.within(budget)
        click.echo(
            f"\n{money(budget, terms.currency)} pays {count(people, 'person', 'people')}: "
            f"{count(most_images, 'image')} with {raters} each, or {count(images, 'image')} with "
            f"{count(most_raters, 'rater')} each."
        )
    click.echo()
    pilot = [] if recruit.platform == "link" else ["--places", 5]
    conclude([], command_line("recruit", "launch", study.folder, *pilot))


@click.command()
@study_argument
@click.option(
    "--reliability",
    type=Number(0.1, 0.995),
    default=0.9,
    show_default=True,
    help="Aim for this reliability of the human reference, which is people's average answer at each point. At 0.9, "
    "the errors of two such groups of raters would correlate at about 0.9.",
)
@click.option(
    "--models",
    nargs=2,
    metavar="A B",
    help="Plan to tell these two of the study's models apart. Without this option, the plan is for a typical pair.",
)
@click.option(
    "--difference",
    type=Number(0.001, 1),
    metavar="SHARE",
    help="Plan to find a difference of this size between two models' similarities to people. Give it as a share of "
    "the ceiling, which is the best possible similarity. If the ceiling is 0.8, then 0.05 means a difference of "
    "0.04. The default is the pilot's difference between the --models, or else 0.05.",
)
@click.option(
    "--effect",
    "effects",
    multiple=True,
    callback=as_mapping,
    metavar="MEASURE=SIZE",
    help="Plan to find a difference of this size between treatments, such as compression=0.05. For the measures scale "
    "and noise, 0.05 means 5%. The default is the size in the study's [hypothesis], or else the size in the "
    "pilot. You may repeat this option.",
)
@click.option(
    "--budget",
    "budget_cents",
    type=AMOUNT,
    help="Find the numbers of images and raters that give the most precise study for this sum. Give it in the study's "
    "currency, as in 600.",
)
@click.option(
    "--images",
    "most_images",
    type=click.IntRange(1),
    metavar="N",
    help="Let the plan for --budget use at most this many images.",
)
@click.option(
    "--simulated",
    is_flag=True,
    help="Plan from simulated people, and not from the study's answers. This is the default if nobody has finished "
    "yet.",
)
@exclusions_option
def power(study: "Study", reliability: float, exclusions: float, **aims: Any) -> None:
    """Work out how many raters and images you need.

    It plans for three aims: a reliable average of people's answers, telling two models apart, and finding a difference
    between treatments (experimental conditions). It treats the answers that the study has so far as a pilot. It also
    drafts a preregistration.
    """
    from howfar.analysis.study.result_inputs import PREREGISTRATION
    from howfar.app.planning.sample_size import power
    from howfar.app.recruitment.platforms.registry import recruiter_of

    found = power(study, reliability=reliability, excluded=exclusions, **aims)
    if found.simulated:
        click.echo(
            "This plan comes from simulated observers, whose noise is an assumption. A pilot with people gives firmer "
            "numbers."
        )
    if found.size:
        _echo_sample_size(found.size, study)
    else:
        click.echo(
            "There is no plan for reliability or for comparing models. That needs answers from 5 scenes or more, "
            "which show that different people make the same errors.\n"
        )
    if found.contrasts:
        _echo_contrasts(found.contrasts, study)
    if found.unplanned:
        click.echo(f"There is no plan for the treatments. {found.unplanned}\n")
    if found.purchases:
        _echo_purchases(found)
    if study.settings.recruit.fee_percent is None and not recruiter_of(study).fee_percent:
        click.echo("These costs include no recruiter's fee. To allow for one, set recruit.platform in study.toml.")
    if (draft := found.written[-1].name) != PREREGISTRATION:
        click.echo(f"Your {PREREGISTRATION} was left as it is, in case you have edited it. The new draft is {draft}.")
    conclude(found.written, command_line("recruit", "plan", study.folder, "--images", "N"))


def _echo_sample_size(size: "SampleSize", study: "Study") -> None:
    from howfar.app.recruitment.costs import money

    projection, current, currency = size.projection, size.current, study.settings.recruit.paid_in
    click.echo(
        f"One rater has a reliability of {current.one_rater:.2f}, so {size.reliability:g} needs {current.raters:,} "
        f"kept raters per image. For this study's {count(size.images, 'image')}, that is {current.people:,} people and "
        f"{money(current.cents, currency)}."
    )
    click.echo(f'\nThat is with analysis.reference = "{current.reference}". Each reference would need:')
    echo_table(
        ["reference", "one rater", "raters", "people to pay", "cost, with fees"],
        (
            [name, f"{r:.2f}", f"{k:,}", f"{paid:,}", money(cost, currency)]
            for name, r, k, paid, cost in size.references
        ),
    )
    for method in size.unreliable_references:
        click.echo(f'With "{method}", the pilot does not show that different people make the same errors.')
    click.echo(
        f"\nTo find a difference of {projection.difference:.3f} of the ceiling between {projection.basis}, "
        "with 80% power at p < 0.05:"
    )
    echo_table(
        ["raters", "reliability", "images", "95% range", "people to pay", "cost, with fees"],
        (
            [f"{k:,}", f"{r:.2f}", f"{n:,}", f"{low:,} to {high:,}", f"{paid:,}", money(cost, currency)]
            for k, r, n, low, high, paid, cost in size.designs
        ),
    )
    if projection.images_per_scene > 1:
        click.echo(f"That is with {projection.images_per_scene:.3g} images from each scene, as in the pilot.")
    click.echo("A pilot with more images, from more scenes, narrows the range.\n")


def _echo_contrasts(contrasts: "list[ContrastPlan]", study: "Study") -> None:
    from howfar.analysis.report.tests_in_words import size_in_words
    from howfar.analysis.stats.reversal import ALPHA

    designed, rows = contrasts[0].designed, []
    for each in contrasts:
        aim = [each.treatment, each.measure, size_in_words(each.measure, each.difference)]
        ways = {
            "as it stands": (designed, each.alpha),
            "images for 80%": (each.by_images(), each.alpha),
            "raters for 80%": (each.by_raters(), each.alpha),
            **({} if each.is_primary else {"images for 80%, if primary": (each.by_images(ALPHA), ALPHA)}),
        }
        for way, (plan, alpha) in ways.items():
            power = f"{min(each.power_of(plan, alpha), 0.99):.0%}" if plan else "–"
            rows.append([*aim, way, power, *_sizes(plan)])
            aim = [""] * len(aim)
    click.echo(f"To find a difference from the control, {study.control.treatment.name}, by the report's own test:")
    echo_table(["treatment", "measure", "effect", "study", "power", *SIZES], rows)
    click.echo(
        "Each effect's first row is the study as it stands. The next rows reach 80% power by changing only the number "
        "of images, or only the number of raters. A dash means that no number would do."
    )
    if not all(each.is_primary for each in contrasts):
        click.echo(
            "Each test is corrected for multiple comparisons, unless [hypothesis] in study.toml declares it the "
            'primary one. The row "if primary" shows what you would need if it did.'
        )
    click.echo("To plan for an effect of another size, give --effect, as in --effect scale=0.05.\n")


def _echo_purchases(found: "Power") -> None:
    from howfar.analysis.report.tests_in_words import size_in_words

    aim = found.contrasts[0] if found.contrasts else None
    what = f"change in {aim.measure} under {aim.treatment}" if aim else "difference between two models"
    click.echo(
        f"The budget buys any one of these studies. The last column is the smallest {what} that each finds with 80% "
        "power. The first is the most precise:"
    )
    echo_table(
        [*SIZES, "smallest effect"],
        ([*_sizes(plan), size_in_words(aim.measure, size) if aim else f"{size:.3f}"] for plan, size in found.purchases),
    )
    click.echo(
        "This assumes that images cost nothing to prepare. If you can prepare only so many, give that number with "
        "--images."
    )
    click.echo("With few raters, the average at each point is less reliable, which matters if you also score models.\n")


def _sizes(plan: "Plan | None") -> list[str]:
    from howfar.app.recruitment.costs import money

    if plan is None:
        return ["–"] * len(SIZES)
    return [f"{plan.images:,}", f"{plan.raters:,}", f"{plan.people_paid:,}", money(plan.cents, plan.terms.currency)]
