from django.db import models

from monitoring.models.assets import Asset


class LimitCheck(models.Model):
    """How far an asset's readings have been held to its limits; see `monitoring.breaches`."""

    asset = models.OneToOneField(Asset, models.CASCADE, primary_key=True, related_name="+")
    revision = models.BigIntegerField(default=0)  # rises with every save, so that of two workers only one saves
    watermark = models.BigIntegerField(default=0)  # the asset's sequence number when it was last checked
    fingerprint = models.CharField(max_length=64, blank=True)  # of the limits, and of what makes their readings
    checkpoints = models.JSONField(default=list)  # oldest first: a time, and by limit the Breach that was open then
    # For forecasts: by limit, each recent day's number and its reading that was nearest to the limit or furthest past.
    extremes = models.JSONField(default=dict)
    next_day = models.IntegerField(default=0)  # the first that is not among them
