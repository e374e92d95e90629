"""The trainings that an asset orders by itself once it has a monitor: as its feed matures, and after an upgrade."""

from dataclasses import replace

from monitoring import assets, episodes, training
from monitoring.changes import Change
from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.engine.errors import Refusal
from monitoring.engine.planning import DEFAULT_TRAINING
from monitoring.engine.rules import Rules
from monitoring.engine.times import DAY, micros
from monitoring.models import Asset, Monitor
from monitoring.training import Order

EARLIER_DEFAULTS = {"closing": 0.75, "cooldown": 6}  # rules that nobody chose, and that suited the obsolete models


def order_if_due(asset: Asset, live: Monitor) -> None:
    """Call it in a transaction."""
    if live.model.obsolete:
        wanted: Order | None = upgrade(asset, live)
    elif live.model.matures and asset.fed_at:
        wanted = next_maturity(asset, live)
    else:
        return
    if wanted and not asset.jobs.pending().exists() and (latest := assets.lock(asset)).monitor == live:
        training.order(latest, wanted)


def next_maturity(asset: Asset, live: Monitor) -> Order | None:
    """The training range doubles whenever the history allows, up to its default length."""
    model, start = live.model, live.model.layout.train_from
    full = model.layout.floor(start + DEFAULT_TRAINING)
    until = min(model.scored_until, full)
    if model.layout.train_until >= full or until < min(full, 2 * model.layout.train_until - start):
        return None
    # A length that failed or was rolled back is not tried again.
    tried = [each.settings.training for each in map(Order.of, training.jobs(asset)) if each.matures]
    longest = max((each.train_until or 0 for each in tried if each.train_from == model.training.train_from), default=0)
    if longest >= model.layout.train_until + model.layout.width and (
        longest >= full - DAY or until < min(full, 2 * longest - start)
    ):
        return None
    going_on = episodes.standing(asset).filter(kind=EpisodeKind.ANOMALY, ending=Ending.ONGOING).first()
    if going_on and until - DAY < going_on.span.start < until:
        return None  # the hand-over would cut it in two, and a fault would be learnt before anyone has judged it
    change = Change(training={"train_until": until}, rules={"threshold": live.rules.threshold})
    return Order(change.applied_to(live.settings), f"Matured on {(until - start) / DAY:.0f} days", matures=True)


def upgrade(asset: Asset, live: Monitor) -> Order:
    """The same training by today's detector, taking over where the obsolete model stopped."""
    model = live.model
    rules = {name: getattr(Rules, name) for name, old in EARLIER_DEFAULTS.items() if getattr(live.rules, name) == old}
    settings = Change(rules=rules).applied_to(training.starting_point(asset))
    if asset.pruned_until and model.layout.train_from <= micros(asset.pruned_until):
        settings = replace(settings, training=replace(settings.training, train_from=None, train_until=None))
    reason = "Trained again after an upgrade"
    return Order(settings, reason, matures=model.matures, takes_over_at=model.scored_until)


def require_scoring(asset: Asset, live: Monitor) -> None:
    """An asset whose upgrade has failed is not being scored, and must show as failed."""
    if live.model.obsolete and (failure := training.jobs(asset).failed().last()):
        raise Refusal(f"The model is from an earlier release, and training a new one failed. {failure.error}")
