"""Keeping a model's stored scores equal to what one pass over all the readings would give."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from django.db import transaction
from django.db.models import QuerySet
from safetensors import numpy as safetensors

from monitoring import codec, turns
from monitoring.engine import pipeline
from monitoring.engine.features import State
from monitoring.engine.frame import Frame
from monitoring.engine.layout import Layout
from monitoring.engine.model import Model
from monitoring.engine.threads import map_ahead
from monitoring.engine.times import BEGINNING, END, Span, covered, micros
from monitoring.models import Asset, Import, ScoreChunk, TrainedModel, WindowChunk
from monitoring.models.chunks import measured
from monitoring.models.monitors import Weights
from monitoring.models.prepared import prepared

RECENT = 2000  # windows before the end of a long scoring, at which a checkpoint is kept


@prepared
def weights_of(model: int) -> QuerySet:
    return Weights.objects.filter(pk=model).values_list("data")


@lru_cache(maxsize=64)
def load_model(pk: int, created_at: object) -> Model:
    """`created_at` is part of the key because a restored site may reuse a number."""
    [[data]] = weights_of(pk)
    return Model.loads(bytes(data))


def horizon(asset: Asset, layout: Layout) -> int:
    """The end of the last window that is ready: a reading has reached its end, or the feed has gone quiet."""
    if asset.last_reading_at is None:
        return layout.train_until
    last = micros(asset.last_reading_at)
    if asset.fed_at:
        last += layout.width - 1 if asset.silent else -micros(asset.grace)
    return max(layout.floor(last), layout.train_until)


def nothing_to_do(asset: Asset, first: int) -> bool:
    """Whether readings from `first` on, just stored, complete no window and change none."""
    if not asset.monitor or asset.watermark < asset.sequence:
        return False
    model = asset.monitor.model
    return first > model.scored_until >= horizon(asset, model.layout)


@dataclass
class Step:
    """A bounded batch of scoring, computed outside any transaction."""

    model: TrainedModel
    after: int  # whatever is stored after this is replaced
    chunks: list[WindowChunk | ScoreChunk]
    rewound: bool

    def save(self, within: turns.Transaction) -> None:
        """What a rewind replaces may go first: until the watermark has moved, any later attempt rewinds again."""
        model = self.model
        if self.rewound:
            for chunks in (model.window_chunks, model.score_chunks):
                turns.delete(chunks.filter(first__gt=self.after), turns.CHUNKS, within)
            straddling = model.window_chunks.filter(last__gt=self.after)
            self.chunks += window_chunks(model, straddling.frame(BEGINNING, self.after))
        with within():
            if self.rewound:
                straddling.delete()
            for chunk in self.chunks:
                chunk.save()
            model.save(update_fields=["watermark", "scored_until", "rescored_from"])


def delete_model(model: TrainedModel, within: turns.Transaction = transaction.atomic) -> None:
    """One that no version uses."""
    for chunks in (model.window_chunks, model.score_chunks):
        turns.delete(chunks.all(), turns.CHUNKS, within)
    with within():
        model.delete()


def window_chunks(model: TrainedModel, windows: Frame) -> list[WindowChunk]:
    return [WindowChunk.of(part, model=model) for part in windows.split()]


def chunks_of(model: TrainedModel, windows: Frame, state: State) -> list[WindowChunk | ScoreChunk]:
    if not len(windows):
        return []
    packed = safetensors.save({name: array.copy() for name, array in state.items()})
    scores = ScoreChunk.of(windows.only(pipeline.SCORE_COLUMNS), model=model, state=packed)
    return [scores, *window_chunks(model, windows)]


@prepared
def last_state(model: int, before: int) -> QuerySet:
    return ScoreChunk.objects.filter(model=model, last__lt=before).order_by("-last").values_list("last", "state")[:1]


def checkpoint(model: TrainedModel, before: int, detector: Model) -> tuple[int, State]:
    for last, state in last_state(model.pk, before):
        return last, safetensors.load(bytes(state))
    return model.layout.train_until, detector.state


@prepared
def import_starts(asset: int, watermark: int, sequence: int, after: int) -> QuerySet:
    news = Import.objects.filter(asset=asset, sequence__gt=watermark, sequence__lte=sequence, last__gt=after)
    return news.order_by().values_list("first")


def first_change(asset: Asset, watermark: int, after: int = BEGINNING) -> int:
    """The earliest reading of the imports since `watermark` that reach past `after`, withdrawn ones too."""
    first = min((start for [start] in import_starts(asset.pk, watermark, asset.sequence, after)), default=END)
    # Merged batches may claim a longer range than has changed, but pruned readings never change.
    return max(first, micros(asset.pruned_until) + 1) if asset.pruned_until else first


def steps(asset: Asset, model: TrainedModel, limit: int = END) -> Iterator[Step]:
    """Score up to the horizon, or `limit`. Late or withdrawn readings first rewind to the checkpoint before them.

    Save each step before taking the next.
    """
    layout, detector = model.layout, load_model(model.pk, model.created_at)
    changed = first_change(asset, model.watermark, layout.train_until - layout.reach)
    rewound = changed <= model.scored_until
    after, state = checkpoint(model, changed if rewound else END, detector)
    if not rewound:
        after = model.scored_until
    until = max(after, min(horizon(asset, layout), layout.floor(limit)))
    history = measured(asset, after - layout.reach, until)
    model.watermark = asset.sequence
    model.rescored_from = after if model.rescored_from is None else min(after, model.rescored_from)
    # The next late reading is likely to be about as late as this one, and the next batch to read only the last scores.
    checkpoints = layout.floor(changed - 1) if rewound else after, until - RECENT * layout.width
    edges = sorted({after, until, *(each for each in checkpoints if after < each < until)})
    spans = [span for part in pairwise(edges) for span in history.strides(*part, layout.width)]
    if not spans:
        model.scored_until = after
        yield Step(model, after, [], rewound)
    scored = pipeline.score(history, layout, detector, state, spans)
    for span, chunks in zip(spans, map_ahead(lambda each: chunks_of(model, *each), scored), strict=True):
        model.scored_until = span.end
        yield Step(model, span.start, chunks, rewound)
        rewound = False


def forget_withdrawn(asset: Asset, model: TrainedModel) -> None:
    """An obsolete model cannot score again, so it only loses its scores of the readings that were withdrawn."""
    withdrawn = asset.imports.filter(sequence__range=(model.watermark + 1, asset.sequence)).exclude(withdrawn_at=None)
    for first, last in withdrawn.values_list("first", "last"):
        span = Span((first or 0) - 1, (last or 0) + model.layout.width - 1)
        for chunk in model.score_chunks.within(*span):
            scores = codec.decode(chunk.data)
            if len(kept := scores.take(~covered(scores.times, [span]))):
                ScoreChunk.of(kept, model=model, state=chunk.state).save()
            chunk.delete()
        model.rescored_from = min(span.start, model.rescored_from or END)
    model.watermark = asset.sequence
    model.save(update_fields=["watermark", "rescored_from"])
