def test_a_load_gives_an_episode_for_each_fault(asset):
    assert [e.top_signals[0] for e in asset.episodes.order_by("start")] == ["pressure", "temperature", "current"]
