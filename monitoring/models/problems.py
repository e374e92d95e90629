from django.db import models

from monitoring.models.assets import Asset, Signal
from monitoring.models.monitors import TrainedModel


class SignalCheck(models.Model):
    """What a model's training range showed of how each signal repeats, and how far readings have been checked."""

    model = models.OneToOneField(TrainedModel, models.CASCADE, primary_key=True, related_name="+")
    habits = models.JSONField()  # engine.quality.Repetition by signal
    checked_until = models.BigIntegerField(default=0)


class SignalProblem(models.Model):
    """What is wrong with a signal at its asset's latest reading. The row goes when the problem does."""

    signal = models.OneToOneField(Signal, models.CASCADE, primary_key=True, related_name="+")
    kind = models.CharField(max_length=10)
    since = models.DateTimeField()
    value = models.FloatField(null=True)  # what a stuck signal repeats


class Dismissal(models.Model):
    """That a concern needs no attention; see `health.dismissals`. The audit log knows who said so."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="+", db_index=False)
    cause = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "cause"], name="one_dismissal_a_cause")]
