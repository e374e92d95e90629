from monitoring.engine.features import Labels
from monitoring.models import Asset


def intervals(asset: Asset) -> Labels:
    return Labels()
