"""Listing a study with a recruiter: once, however often it is asked for."""

from dataclasses import dataclass
from typing import get_args

from sqlalchemy import Engine

from howfar.analysis.messages import UserError
from howfar.analysis.study import Study
from howfar.app.allocation import people_needed
from howfar.app.keys import key_for
from howfar.app.recruiters.base import Listing, Offer, Outcome, Platform, RefusedError, Standing
from howfar.app.recruiting.costs import Terms, money
from howfar.app.store import listing, places
from howfar.app.store.collected import recruited
from howfar.app.store.database import database, has_database

KEY_PREFIX = "howfar:"
UNPUBLISHED = Standing(0, recruiting=False)


@dataclass(frozen=True)
class Launch:
    """What going ahead would do."""

    listing: Listing
    now: Standing
    places: int
    cost_cents: int
    """Of all the places, with fees."""
    not_blocked: list[str]
    """Earlier studies that the platform does not have, under the key that we gave them."""
    paused_here: bool

    @property
    def changes_nothing(self) -> bool:
        return self.is_open_there and not self.paused_here

    @property
    def is_open_there(self) -> bool:
        return self.now.recruiting and not self.now.stalled and self.places == self.now.places


def offer_of(study: Study, places: int | None) -> Offer:
    images, settings = study.stimuli.points["image"].nunique(), study.settings
    terms, code_key = Terms.of(study, images), key_for(study, "codes").upper()
    codes = {outcome: f"H{number}{code_key[6 * number :][:6]}" for number, outcome in enumerate(get_args(Outcome))}
    wanted, key = places or people_needed(images, settings.design), KEY_PREFIX + settings.study.id
    return Offer(key, settings.study.title, wanted, terms.minutes, terms.reward_cents, codes, settings.recruit.blocked)


def blocklist_after(study: Study) -> list[str]:
    """For a study that follows this one. A listing that is not known here goes by its key, to be found at launch."""
    recruit, listed = study.settings.recruit, None
    if recruit.platform == "link":
        return recruit.blocked
    if has_database(study):
        with database(study) as engine:
            listed = listing.load(engine)
    return [*recruit.blocked, listed.block_id if listed else KEY_PREFIX + study.settings.study.id]


def listing_of(study: Study, engine: Engine) -> Listing | None:
    listed = listing.load(engine)
    if listed and listed.platform != study.settings.recruit.platform:
        raise UserError(
            f'{study.folder} was launched with recruit.platform = "{listed.platform}". Change that back, '
            "or make another study with `howfar init NEW --from STUDY`."
        )
    return listed


def prepare_launch(study: Study, engine: Engine, platform: Platform, offer: Offer) -> Launch:
    """Makes or updates the draft, and spends nothing."""
    listed, now = _remembered(study, engine, platform)
    found: dict[str, Listing | None] = {}
    if listed is None or not now.places:
        found = {name: platform.find(name) for name in offer.blocked if name.startswith(KEY_PREFIX)}
        blocked = [name for name in offer.blocked if name not in found]
        blocked += [earlier.block_id for earlier in found.values() if earlier]
        listed, now = _draft(engine, platform, offer._replace(blocked=blocked), listed)
    if listed.reward_cents < offer.reward_cents:  # one that was raised on the site stands
        paid, asked = (money(each.reward_cents, study.settings.recruit.paid_in) for each in (listed, offer))
        raise UserError(
            f"The study was published at {paid}, which howfar cannot change, and the settings now give {asked}. Set "
            f"recruit.reward = {listed.reward_cents / 100:.2f} and top it up with `howfar recruit pay`, "
            "or start afresh with `howfar init NEW --from STUDY`."
        )
    wanted = max(offer.places, now.places)
    if now.reopens_only_with_more and not now.recruiting and wanted == now.places:
        raise UserError(f"{platform.name} reopens a study only when its places rise. Give --places {wanted + 1}.")
    not_blocked = [name for name, earlier in found.items() if not earlier]
    return Launch(listed, now, wanted, platform.cost(listed.reward_cents, wanted), not_blocked, is_paused(engine))


def is_paused(engine: Engine) -> bool:
    """On the dashboard."""
    with engine.connect() as connection:
        return places.is_paused(connection)


def go_ahead(engine: Engine, platform: Platform, launch: Launch) -> None:
    places.set_paused(engine, False)
    if not launch.is_open_there:
        platform.open(launch.listing, launch.places)
    listing.save(engine, launch.listing._replace(stopped=False))


def stop(engine: Engine, platform: Platform, listed: Listing) -> None:
    """The door stays open for those who already hold a place."""
    if not platform.standing(listed).places:
        raise UserError(f"The study is only a draft on {platform.name}, so there is nothing to stop.")
    platform.close(listed)
    listing.save(engine, listed._replace(stopped=True))


def _remembered(study: Study, engine: Engine, platform: Platform) -> tuple[Listing | None, Standing]:
    if not (listed := listing_of(study, engine)):
        return None, UNPUBLISHED
    try:
        return platform.refreshed(listed), platform.standing(listed)
    except RefusedError as refusal:
        with engine.connect() as connection:
            anyone_came = (recruited(connection)["submission"] != "").any()
        if refusal.status != 404:
            raise
        if anyone_came:
            raise UserError(
                f"People came through listing {listed.id}, which this {platform.name} account does not have. Use the "
                "token that launched it. If that was a rehearsal, start afresh with "
                "`howfar init NEW --from STUDY --set 'recruit.blocked=[]'`."
            ) from None
        return None, UNPUBLISHED  # a draft that was deleted


def _draft(engine: Engine, platform: Platform, offer: Offer, listed: Listing | None) -> tuple[Listing, Standing]:
    """If the reply to making a draft is lost, the turn is not ended, and the next launch finds the draft by its key."""
    our_turn = listing.begin_drafting(engine)
    try:
        listed = listed or platform.find(offer.key)
        if not (listed or our_turn):
            raise UserError(
                "Another `howfar recruit launch` is making the draft, or was cut short while it did. "
                f"Try again in {listing.DRAFTING_TIME.seconds // 60} minutes."
            )
        now = platform.standing(listed) if listed else UNPUBLISHED
        if not (listed and now.places):
            listed = platform.draft(offer, listed)
    except RefusedError:
        if our_turn:
            listing.end_drafting(engine)
        raise
    listing.save(engine, listed)
    listing.end_drafting(engine)
    return listed, now
