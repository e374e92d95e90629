"""The sweeper, with a real Redis that no worker reads."""

import time

from tests.sites import eventually


def test_the_sweeper_queues_waiting_work_once_and_again_if_it_is_lost(new_site, broker):
    site = new_site(REDIS_URL=broker.url)
    site.run("migrate")
    site.python("""
for name in "abc":
    Job.objects.create(asset=Asset.objects.create(slug=name, sequence=1), kind="train", params={})
""")
    site.spawn("beat")
    for _ in range(2):
        eventually(lambda: broker.client.llen("scoring") >= 3 <= broker.client.llen("jobs"))
        time.sleep(1)  # several more sweeps
        assert broker.client.llen("scoring") == broker.client.llen("jobs") == 3
        broker.client.flushall()
