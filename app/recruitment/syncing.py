"""`howfar recruit sync`: matching the recruiter's records with ours, and adding the paid places still needed."""

from collections import Counter
from pathlib import Path

from sqlalchemy import Engine

from howfar.analysis.io.messages import count, first_few
from howfar.analysis.people.forgetting import Forgotten
from howfar.analysis.people.screened import screen_treatments
from howfar.analysis.study import Study
from howfar.app.collection.answers import all_answers
from howfar.app.collection.replacement import replace_excluded
from howfar.app.recruitment.campaign import Campaign, Researcher, original_database, require_same_currency
from howfar.app.recruitment.launching import is_paused, pause_listing
from howfar.app.recruitment.ledger import noted_as_rewarded, update_ledger, write_ledger
from howfar.app.recruitment.platforms.downloads import read_submissions
from howfar.app.recruitment.reconciling import Reconciliation, Shortfall, reconcile_study
from howfar.app.recruitment.server_check import require_served
from howfar.app.store.collected import left_early


def sync(study: Study, researcher: Researcher, budget_cents: int | None) -> list[Path]:
    """Sync with the recruiter, and add places within the budget. Returns the files written."""
    with original_database(study) as engine:
        campaign = Campaign.of(study, engine, researcher)
        if budget_cents:
            require_same_currency(study, campaign.listing)
        reconciled = reconcile_study(study, engine, campaign.platform.submissions(campaign.listing))
        _report_and_replace(study, engine, researcher, reconciled)
        campaign.platform.bar_repeats(campaign.listing, (each.participant for each in reconciled.submissions))
        update_ledger(campaign, reconciled.submissions)
        _add_places(Campaign.of(study, engine, researcher), reconciled, budget_cents)  # as the listing stands by now
        return write_ledger(campaign)


def sync_from_file(study: Study, researcher: Researcher, path: Path) -> None:
    """Sync with a downloaded file of submissions. Nobody is contacted, and nobody who has returned is put back."""
    with original_database(study) as engine:
        reconciled = reconcile_study(
            study, engine, read_submissions(path, study.settings.recruit.platform), is_current=False
        )
        with engine.connect() as connection:
            left = left_early(connection, "real")
        if still_out := [
            ours.participant
            for ours, theirs in reconciled.pairs
            if ours and theirs and left.get(ours.participant) == "returned" and theirs.status != "returned"
        ]:
            researcher.tell(
                f"{path} seems to be from before {first_few(still_out)} returned their submission, so they stay left "
                "out. If a return was undone, `howfar recruit sync` without --file puts that person back."
            )
        _report_and_replace(study, engine, researcher, reconciled)


def _report_and_replace(study: Study, engine: Engine, researcher: Researcher, reconciled: Reconciliation) -> None:
    statuses = Counter(each.status for each in reconciled.submissions)
    tally = ", ".join(f"{number:,} {status}" for status, number in statuses.most_common())
    researcher.tell(f"{count(statuses.total(), 'submission')}: {tally}." if tally else "0 submissions.")
    if reconciled.freed:
        freed = count(reconciled.freed, "more person", "more people")
        researcher.tell(f"Freed the places of {freed} who returned or timed out.")
    forgotten = Forgotten.of(study)
    paid_and_forgotten = [
        each.id for each in reconciled.submissions if each.status == "approved" and forgotten.has_link(each.participant)
    ]
    mismatches = reconciled.mismatches(settled={*noted_as_rewarded(engine), *paid_and_forgotten})
    researcher.tell("\n  ".join([f"{count(len(mismatches), 'mismatch', 'mismatches')}.", *mismatches]))
    answers = all_answers(study)
    if (
        len(answers.finished)
        and not answers.simulated
        and (done := replace_excluded(screen_treatments(study, answers)))
    ):
        researcher.tell(done)


def _add_places(campaign: Campaign, reconciled: Reconciliation, budget: int | None) -> None:
    platform, tell = campaign.platform, campaign.researcher.tell
    if is_paused(campaign.engine):
        if (now := platform.standing(campaign.listing)).recruiting and not now.reopens_only_with_more:
            pause_listing(campaign)
        tell(
            f"The study is paused on the dashboard, so {platform.name} sends nobody. `howfar recruit launch` starts "
            "it again."
        )
        return
    shortfall = Shortfall.of(campaign.study, campaign.engine, platform, campaign.listing, reconciled)
    more = shortfall.affordable(budget) if budget else 0
    if shortfall.stalled and not more:
        cost = shortfall.cost_with(0)
        tell(
            f"{platform.name} paused the study when a place came free. Filling that place would bring the study's "
            f"total cost to {campaign.money(cost)}."
        )
        if budget is None or budget < cost:
            tell("Give a --budget of at least that to reopen it.")
        else:
            _open(campaign, shortfall.now.places, "Reopen it?")
        return
    needed = f"{count(shortfall.missing, 'more place is', 'more places are')} needed"
    if shortfall.missing and budget is None:
        tell(
            f"{needed}, which would bring the study's total cost to "
            f"{campaign.money(shortfall.cost_with(shortfall.missing))}. To add them, run this again with a --budget "
            "of at least that."
        )
    elif shortfall.missing and budget:
        tell(f"{needed}, and a budget of {campaign.money(budget)} allows {more:,}.")
    elif budget or shortfall.needed:
        tell(f"No places were added. {_why_no_places(shortfall)}")
    if more:
        question = (
            f"Add {count(more, 'place')}, which brings the study's total cost to "
            f"{campaign.money(shortfall.cost_with(more))}?"
        )
        _open(campaign, shortfall.now.places + more, question)
        tell(f"The study now has {count(shortfall.now.places + more, 'place')}.")


def _why_no_places(shortfall: Shortfall) -> str:
    """Why `sync` has no place to add. If the study is still short of people, it says what they are waiting for."""
    name, people = shortfall.platform.name, count(shortfall.needed, "more person has", "more people have")
    if not shortfall.needed:
        return (
            (
                "This is a pilot, and `sync` never adds places to a pilot. To go on to the full study, run `howfar "
                "recruit launch`."
            )
            if shortfall.is_pilot
            else "None is needed."
        )
    if not shortfall.now.recruiting:
        why = "you stopped the study" if shortfall.listing.stopped else f"the study is paused or closed on {name}"
        return f"{people} to finish, but {why}. `howfar recruit launch` opens it again."
    if leaving := [each.participant for each in shortfall.leaving]:
        return (
            f"{people} to finish, but {count(len(leaving), 'place is', 'places are')} still held by those who were "
            f"asked to return the submission: {first_few(leaving)}. Run this again once they have returned it. If you "
            f"do not want to wait, run `howfar recruit launch` with --places {shortfall.now.places + len(leaving)}."
        )
    return f"{people} to finish, and the study has places for them."


def _open(campaign: Campaign, places: int, question: str) -> None:
    require_served(campaign.study, campaign.engine, on_this_machine=campaign.platform.is_stand_in)
    campaign.researcher.confirm(question)
    campaign.platform.open(campaign.listing, places)
