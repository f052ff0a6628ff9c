"""Setting the recruiter's submissions beside our visits."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlalchemy import Engine

from howfar.analysis.io.messages import UserError
from howfar.analysis.study import Study
from howfar.app.collection.results import changing_inputs
from howfar.app.design.coverage import Raters, people_needed_for
from howfar.app.recruitment.platforms.base import Platform, Standing, Submission
from howfar.app.store import enrolment, ledger
from howfar.app.store.collected import recruited, visit_id_of
from howfar.app.store.listing import Listing
from howfar.app.store.raters import coverage
from howfar.app.store.tables import Release, Visit

DEPARTURES: dict[str, Release] = {"returned": "returned", "timed out": "timed out"}
CODE_MEANINGS = {
    "finished": "finishing",
    "no_consent": "declining or withdrawing",
    "wrong_device": "an unsuitable screen",
    "failed_comprehension": "failing the comprehension check",
    "no_place": "finding no place",
}
FINISHED_HERE_BUT = {
    "at work": "has not submitted their completion code to the recruiter yet",
    "timed out": "timed out at the recruiter; `howfar recruit review` approves them",
    "returned": "returned the submission, so is unpaid, and left out of the analysis",
    "rejected": "was rejected at the recruiter",
    "settled": "was screened out or paid in part at the recruiter",
    "other": "has a status at the recruiter that howfar does not know",
}


class OurVisit(NamedTuple):
    """A real person's visit, with what is needed to match it to a submission."""

    participant: str
    link_id: str
    submission: str
    completion_code: str
    finished: bool


class Pair(NamedTuple):
    """One person's visit here and their submission at the recruiter. At least one of the two is there."""

    ours: OurVisit | None
    theirs: Submission | None

    @property
    def finished(self) -> bool:
        """Whether the person finished the task here."""
        return bool(self.ours and self.ours.finished)

    @property
    def names(self) -> list[str]:
        """All that a researcher might call this person."""
        ours = [self.ours.link_id, self.ours.participant] if self.ours else []
        theirs = [self.theirs.participant, self.theirs.id] if self.theirs else []
        return [name for name in dict.fromkeys([*theirs, *ours]) if name]

    @property
    def mismatch(self) -> str | None:
        """How our record and the recruiter's disagree, in words, or None if they agree."""
        if self.theirs is None:
            return "finished the task, but has no submission at the recruiter" if self.finished else None
        if self.ours and self.ours.finished:
            if self.theirs.status in FINISHED_HERE_BUT:
                return f"finished the task, but {FINISHED_HERE_BUT[self.theirs.status]}"
            right_code = self.theirs.code.upper() in ("", self.ours.completion_code.upper())
            if right_code:
                return None
            return "finished the task, but gave the recruiter another completion code; that does not affect their pay"
        if self.theirs.status == "awaiting review" and self.theirs.asked_to_return:
            return "was asked to return the submission, and has not; if you do nothing, it is paid after 21 days"
        if self.theirs.status in ("awaiting review", "approved"):
            return (
                f"is {self.theirs.status} at the recruiter, but {'did not finish' if self.ours else 'has no visit'} "
                "on your server"
            )
        return None


def _outcome_of(submission: Submission, listing: Listing) -> str:
    """The outcome whose code was handed in, or "" if the code is not one of ours."""
    return {code.upper(): outcome for outcome, code in listing.codes.items()}.get(submission.code.upper(), "")


def code_handed_in(submission: Submission, listing: Listing) -> str:
    """A sentence on which of our codes was handed in. It tells a forgotten finisher from someone who declined."""
    outcome = _outcome_of(submission, listing)
    return (
        f"They handed in the code for {CODE_MEANINGS[outcome]}."
        if outcome
        else "They handed in none of this study's completion codes."
    )


@dataclass(frozen=True)
class Reconciliation:
    """Every visit and submission, paired up, and how many people's assignments were newly freed."""

    pairs: list[Pair]
    freed: int

    @property
    def submissions(self) -> list[Submission]:
        """The recruiter's side of the pairs."""
        return [pair.theirs for pair in self.pairs if pair.theirs]

    def finishers(self, listing: Listing) -> set[Submission]:
        """The submissions of those who did the work. Where a visit has been forgotten, the code has to show it."""
        return {
            theirs
            for ours, theirs in self.pairs
            if theirs and (ours.finished if ours else _outcome_of(theirs, listing) == "finished")
        }

    def mismatches(self, settled: Collection[str] = ()) -> list[str]:
        """A line for each person about whom the two records disagree, unless their submission is `settled`."""
        open_pairs = (pair for pair in self.pairs if not (pair.theirs and pair.theirs.id in settled))
        return [f"{', '.join(pair.names)}: {pair.mismatch}." for pair in open_pairs if pair.mismatch]


def reconcile(engine: Engine, submissions: Sequence[Submission], *, is_current: bool = True) -> Reconciliation:
    """Pair the submissions with our visits, and free the assignments of those who have left.

    `is_current` says that the recruiter has just listed them. A downloaded file may be of any age.
    """
    with engine.connect() as connection:
        table = recruited(connection)[list(OurVisit._fields)]
    visits = [OurVisit(*row) for row in table.itertuples(index=False)]
    # MTurk passes an assignment that one worker gave up on to another, so its id alone does not say whose it is.
    known = {(each.participant, name): each for each in submissions for name in (each.id, "")}
    pairs = [Pair(visit, known.get((visit.link_id, visit.submission))) for visit in visits]
    departed = {
        visit_id_of("real", ours.participant) or 0: DEPARTURES.get(theirs.status)
        for ours, theirs in pairs
        if ours and theirs and theirs.status != "other"
    }
    paired = {theirs.id for _, theirs in pairs if theirs}
    strays = [Pair(None, each) for each in submissions if each.id not in paired]
    return Reconciliation(pairs + strays, enrolment.release_departed(engine, departed, is_current))


def reconcile_study(
    study: Study, engine: Engine, submissions: Sequence[Submission], *, is_current: bool = True
) -> Reconciliation:
    """`reconcile`, and then remove stale results, such as those that hold someone who has returned their submission.

    They are removed at once, since the rest of the command may be declined or refused.
    """
    with changing_inputs(study):
        return reconcile(engine, submissions, is_current=is_current)


@dataclass(frozen=True)
class Shortfall:
    """The places to add so that every image gets its raters. A pilot, or a study that was stopped, gets none."""

    platform: Platform
    listing: Listing
    now: Standing
    needed: int
    """How many more people must finish, counting those who are at work."""
    leaving: list[Submission]
    """Those who were asked to return their submission, and still hold a place that is needed."""
    is_pilot: bool
    missing: int
    bonus_cents: int

    @classmethod
    def of(cls, study: Study, engine: Engine, platform: Platform, listing: Listing, reconciled: Reconciliation) -> Self:
        """Compare the listing's places with those that are used, and the people that the images still need."""
        now = platform.standing(listing)
        used = sum(
            theirs.status == "approved"
            or (theirs.status == "awaiting review" and not theirs.asked_to_return)  # that place will come free
            or (theirs.status == "at work" and bool(ours and ours.finished))
            for ours, theirs in reconciled.pairs
            if theirs
        )
        with engine.connect() as connection:
            raters = coverage(connection, "real", Visit.finished_at.is_not(None))
        # This does not follow from the places, so asking twice adds none.
        needed, is_pilot = Raters.of(study, raters).people_still_needed, now.places < people_needed_for(study)
        if is_pilot:
            needed = min(needed, max(0, now.places - used))
        missing = max(0, used + needed - now.places) if now.recruiting and not is_pilot else 0
        leaving = [each for each in reconciled.submissions if each.status == "awaiting review" and each.asked_to_return]
        leaving = leaving[max(0, now.places - used - needed) :]  # the places that can be spared
        return cls(platform, listing, now, needed, leaving, is_pilot, missing, ledger.bonus_cents(engine))

    @property
    def stalled(self) -> bool:
        """Whether places that it already has are needed, but the platform has paused it."""
        return self.now.recruiting and self.now.stalled and self.needed > 0

    def cost_with(self, more: int) -> int:
        """The cost in cents of the whole study with `more` places, its bonuses so far and all fees."""
        bonuses = self.platform.cost(self.bonus_cents, 1) if self.bonus_cents else 0
        return self.platform.cost(self.listing.reward_cents, self.now.places + more) + bonuses

    def affordable(self, budget_cents: int) -> int:
        """How many of the missing places can be added while the whole study stays within the budget."""
        return bisect_right(range(1, self.missing + 1), budget_cents, key=self.cost_with)


def named(reconciled: Reconciliation, names: Iterable[str]) -> list[Submission]:
    """The submissions that go by these names: a participant id, a submission id, or a name in the results."""
    chosen = []
    for name in names:
        found = [pair.theirs for pair in reconciled.pairs if pair.theirs and name.strip() in pair.names]
        if len(found) != 1:
            problem = "has several submissions, so give one's id" if found else "has no submission to this study"
            raise UserError(f"{name} {problem}. Nothing was paid.")
        chosen += found
    return list(dict.fromkeys(chosen))
