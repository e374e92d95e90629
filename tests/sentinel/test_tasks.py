import pytest
from django.db import connection

from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from sentinel import tasks
from tests import plants
from tests.desk import hours


@pytest.mark.django_db(transaction=True)
def test_what_follows_scoring_is_flushed_to_disk_again():
    batches.store(asset := plants.load("pump"), hours(plants.readings(97), 96), Report())
    assert worker.behind().exists()
    tasks.catch_up(asset.pk)
    assert not worker.behind().exists()
    assert connection.cursor().execute("PRAGMA synchronous").fetchone() == (2,)
