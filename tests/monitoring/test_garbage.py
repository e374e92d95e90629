import gc

from monitoring.garbage import full_collections_postponed


def test_full_collections_wait_for_the_last_of_two_overlapping_works():
    before, first, second = gc.get_threshold(), full_collections_postponed(), full_collections_postponed()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        collections = gc.get_stats()[2]["collections"]
        many = [[] for _ in range(2_000_000)]
        assert gc.get_stats()[2]["collections"] == collections
        del many
    assert gc.get_threshold() == before
