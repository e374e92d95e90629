"""The recipes: trained models, and the monitor versions that turn their scores into episodes."""

from functools import cached_property

from django.apps import apps
from django.db import models
from django.utils import timezone

from monitoring import codec
from monitoring.engine.cleaning import LeftOut
from monitoring.engine.curve import SUSTAINED_REACH, Curve
from monitoring.engine.frame import Frame
from monitoring.engine.layout import Layout
from monitoring.engine.model import FORMAT
from monitoring.engine.rules import Rules
from monitoring.engine.settings import Settings, Target, TrainingSettings
from monitoring.engine.times import BEGINNING, END
from monitoring.models.assets import Asset
from monitoring.models.base import author_field, from_json
from monitoring.models.prepared import prepared


class TrainedModel(models.Model):
    """How far a model has scored. Its weights never change, so they lie apart from this busy row."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="trained_models")
    training_json = models.JSONField()
    layout_json = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    watermark = models.BigIntegerField()  # the last import that its scores take into account
    scored_until = models.BigIntegerField()
    rescored_from = models.BigIntegerField(null=True)  # scores after this are not yet in the episodes
    outdated = models.BooleanField(default=False)  # readings in its training range have changed since
    format = models.PositiveSmallIntegerField()  # see `engine.model.FORMAT`
    left_out = models.JSONField(default=list)  # engine.cleaning.LeftOut as dictionaries
    matures = models.BooleanField(default=False)  # its training range grows with the feed; see `monitoring.renewal`

    @property
    def obsolete(self) -> bool:
        """Whether an earlier release trained it. Its scores stand, but it makes no more."""
        return self.format != FORMAT

    @cached_property
    def training(self) -> TrainingSettings:
        return from_json(TrainingSettings, self.training_json)

    @cached_property
    def layout(self) -> Layout:
        return from_json(Layout, self.layout_json)

    @cached_property
    def stretches_left_out(self) -> list[LeftOut]:
        return [LeftOut(**each) for each in self.left_out]

    @cached_property
    def calibration(self) -> Frame:
        return codec.decode(Weights.objects.values_list("calibration", flat=True).get(model=self))

    def scores(self, after: int = BEGINNING, until: int = END) -> Frame:
        """`state`, `missing` and `score` of the windows after training."""
        return codec.decode_range((data for [data] in score_blobs(self.pk, after, until)), after, until)

    def windows(self, after: int, until: int, columns: list[str] | None = None) -> Frame:
        """All that `pipeline.score` returns. Training windows have no score, deviations or expectation."""
        return self.window_chunks.frame(after, until, columns)

    def curve(self, rules: Rules, after: int = BEGINNING, until: int = END) -> Curve:
        width = self.layout.width
        scores = self.scores(after - max(rules.span, SUSTAINED_REACH) * width, until)
        return Curve.of(scores, width, rules, min(until, self.scored_until)).since(after)


@prepared
def score_blobs(model: int, after: int, until: int) -> models.QuerySet:
    return apps.get_model("monitoring.ScoreChunk").objects.filter(model=model).within(after, until).values_list("data")


class Weights(models.Model):
    model = models.OneToOneField(TrainedModel, models.CASCADE, primary_key=True, related_name="weights")
    calibration = models.BinaryField()
    data = models.BinaryField()


class Monitor(models.Model):
    """One version of an asset's set-up. A change or a rollback is a new version."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="monitors")
    number = models.PositiveIntegerField()
    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="monitors")
    rules_json = models.JSONField()
    target_json = models.JSONField(null=True)  # how the threshold was found
    author = author_field()
    reason = models.CharField(max_length=500)
    created_at = models.DateTimeField(default=timezone.now)
    scored_until = models.BigIntegerField(default=0)  # how far its model had scored when it was made
    effective_from = models.DateTimeField(null=True)  # None while it is a candidate
    takes_over_at = models.BigIntegerField()  # it speaks for the time after this
    # The version that speaks for the time before. For a candidate, the one that was live when it was made.
    predecessor = models.ForeignKey("self", models.RESTRICT, null=True, related_name="+")

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["asset", "number"], name="one_monitor_a_number")]

    def __str__(self) -> str:
        return f"version {self.number}"

    @cached_property
    def rules(self) -> Rules:
        return Rules(**self.rules_json)

    @property
    def target(self) -> Target | None:
        return Target(**self.target_json) if self.target_json else None

    @property
    def settings(self) -> Settings:
        return Settings(self.model.training, self.rules, self.target)
