import json
import subprocess
import sys
from dataclasses import replace

import numba.core.caching
import numpy as np
import pytest
import safetensors.numpy

from monitoring.engine.compiled import compiled
from monitoring.engine.detectors.networks import training
from monitoring.engine.errors import Refusal
from monitoring.engine.features import Feature, Labels, Windows
from monitoring.engine.model import MIN_WINDOWS, Model
from monitoring.engine.times import END, Span
from tests.engine.machines import changed, episodes, later, machine, trained


def test_too_little_data_is_refused_with_the_count():
    with pytest.raises(Refusal, match=f"59 usable windows, and at least {MIN_WINDOWS}"):
        Model.fit(machine(59), "assm")


def test_a_period_that_is_all_confirmed_fault_is_refused():
    with pytest.raises(Refusal, match="0 usable windows, besides 600 in confirmed faults"):
        trained(machine(), labels=Labels(confirmed=(Span(0, END),)))


def test_constant_signals_are_refused():
    with pytest.raises(Refusal, match="Every signal is constant"):
        trained(replace(machine(), values=np.ones((1200, 5))))


def test_an_unknown_detector_or_option_is_refused():
    with pytest.raises(Refusal, match="Choose one of assm"):
        trained(machine(), "oracle")
    with pytest.raises(Refusal, match="no option “adapt”"):
        trained(machine(), "mad", options={"adapt": True})


def test_training_that_diverges_is_refused(monkeypatch):
    monkeypatch.setattr(training, "LEARNING_RATE", 1e30)
    with pytest.raises(Refusal, match="diverged"):
        trained(machine(), options={"network": "always"})


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e7)])
def test_a_fault_is_found_in_any_unit(scale, offset):
    windows = changed(machine(), "vibration", slice(900, 940), 1.5)
    windows = replace(windows, values=windows.values * scale + offset * (np.arange(5) == 3))
    [(first, last)] = episodes(trained(windows), later(windows))
    assert 300 <= first <= 303 and 339 <= last <= 360


def test_one_fault_among_hundreds_of_signals_is_found_and_the_model_stays_small():
    random = np.random.default_rng(0)
    values = np.tile(random.normal(size=(1200, 100)), 4) + 0.1 * random.normal(size=(1200, 400))
    values[900:940, 7] += 1  # ordinary by itself, but not beside its three twins
    windows = Windows(np.arange(1, 1201), 1, tuple(Feature(f"{n:03}", "mean") for n in range(400)), values)
    model = trained(windows)
    [(first, _)] = episodes(model, later(windows))
    assert 300 <= first <= 315
    assert model.score(later(windows), model.state).deviations[330].argmax() == 7
    assert len(model.dumps()) < 2_500_000


def imported(code):
    script = f"import sys\n{code}\nprint(*(name for name in ('torch', 'sklearn', 'numba') if name in sys.modules))"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()


def test_nothing_heavy_is_imported_until_a_detector_runs():
    assert imported("from monitoring.engine.pipeline import backtest") == []


def test_assm_trains_and_scores_without_torch():
    code = "from tests.engine.machines import *\nepisodes(trained(machine(), options={'network': 'always'}), machine())"
    assert imported(code) == ["numba"]


def test_a_forest_scores_without_scikit_learn(tmp_path):
    (path := tmp_path / "model").write_bytes(trained(machine(), "iforest").dumps())
    code = f"from tests.engine.machines import *\nepisodes(Model.loads(open({str(path)!r}, 'rb').read()), machine())"
    assert imported(code) == ["numba"]


def test_loops_are_compiled_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert compiled(lambda value: value + 1)(1) == 2


def test_a_model_of_an_earlier_format_is_known_and_refused():
    old = safetensors.numpy.save({"about": np.frombuffer(json.dumps({"name": "assm"}).encode(), np.uint8)})
    with pytest.raises(Refusal, match="Train it again"):
        Model.loads(old)
