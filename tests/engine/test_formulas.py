import math
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitoring.engine import formulas
from monitoring.engine.derivation import MEMORY, Derivation
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import BAD, LARGEST, Frame, merge
from monitoring.engine.history import History
from monitoring.engine.specs import SignalSpec
from monitoring.engine.times import BEGINNING, DAY, END, HOUR, MINUTE, SECOND

nan = math.nan


def value_of(text, **values):
    return formulas.parse(text).evaluate({name: np.array([float(value)]) for name, value in values.items()})[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b * 2", 0),
        ("= (a − b) × 2", 6),
        ("-b ** 2", -9),
        ("a^2 / 1e1", 3.6),
        ("MAX(a, b, 7) + min(a, b) + sqrt(abs(b - a - 1))", 12),
        ("007 * a + .5", 42.5),
        ("-" * 498 + "a", 6),
        ("+".join("a" * 250), 1500),
    ],
)
def test_a_formula_is_arithmetic(text, expected):
    assert value_of(text, a=6, b=3) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name",
    ["Oil temp", "pump.speed", "1_AIT_001", "in", "Öl", "ﬂow", r"\\HOST\new\tag", 'pipe 2"', "P-101", "7", "abs"],
)
def test_any_name_can_be_spelt(name):
    assert formulas.parse(f"2 * {formulas.quoted(name)}").inputs == (name,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').getcwd()", "no function"),
        ("a[0]", "cannot hold"),
        ("a if b else c", "operator is missing"),
        ("lambda: a", "cannot hold"),
        ("a > b", "cannot hold"),
        ("a // b", "not a complete"),
        ("(a)(b)", "not a complete"),
        ("max(*a, **b)", "not a complete"),
        ("a, b", "not a complete"),
        ("a +", "not a complete"),
        ("(a + b", "brackets"),
        ("Oil temp - b", "goes in quotes"),
        ("max(a, 1,5)", "with a point"),
        ("abs(a, b)", "one value"),
        ("min(a)", "two or more"),
        ("9 ** 9 ** 9", "at least one signal"),
        ("a * 1e999", "too large"),
        ("(" * 21 + "a" + ")" * 21, "at most 20"),
        ("a + " * 200 + "a", "at most 500"),
    ],
)
def test_anything_else_is_refused_at_the_formula_field(text, cause):
    with pytest.raises(Refusal, match=cause) as refused:
        formulas.parse(text)
    assert refused.value.field == "formula"


@pytest.mark.parametrize("text", ["a / 0", "1 / (1 / (a - 6))", "sqrt(-a)", "a ** 9 ** 9 ** 9", "b ** 0", "min(a, b)"])
@pytest.mark.parametrize("b", [nan, BAD])
def test_what_has_no_result_is_missing_and_no_later_step_hides_that(text, b):
    assert math.isnan(value_of(text, a=6, b=b))


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"ab1.e,()+-*/^\"'`[]:=_ \n\\\0²٣é#", "max(", "abs(", "**"]), max_size=12).map("".join)
)
def test_any_text_is_either_refused_or_can_be_evaluated(text):
    with suppress(Refusal):
        formula = formulas.parse(text)
        assert formula.evaluate(dict.fromkeys(formula.inputs, np.ones(2))).shape == (2,)


def plainly(function, *operands):
    with suppress(ArithmeticError, ValueError):
        if not any(map(math.isnan, operands)) and abs(result := function(*operands)) <= LARGEST:
            return result
    return nan


VALUES = {"a": 6.0, "b": -3.0, "zero": 0.0, "gone": nan}
STEPS = {
    "({} + {})": float.__add__,
    "({} - {})": float.__sub__,
    "({} * {})": float.__mul__,
    "({} / {})": float.__truediv__,
    "min({}, {})": min,
    "max({}, {})": max,
    "sqrt({} - {})": lambda x, y: math.sqrt(x - y),
    "(-{} ** 2 + abs({}))": lambda x, y: -(x**2) + abs(y),
}
calculations = st.recursive(
    st.sampled_from([*VALUES.items(), ("2.5", 2.5)]),
    lambda inner: st.builds(
        lambda step, x, y: (step.format(x[0], y[0]), plainly(STEPS[step], x[1], y[1])),
        st.sampled_from(list(STEPS)),
        inner,
        inner,
    ),
    max_leaves=8,
)


@settings(max_examples=200)
@given(calculations)
def test_a_formula_gives_what_plain_arithmetic_gives(calculation):
    text, expected = calculation
    assert value_of(f"zero + {text}", **VALUES) == pytest.approx(expected, nan_ok=True)


def readings(step, offset=0, **columns):
    times = offset + step * np.arange(1, len(next(iter(columns.values()))) + 1)
    return Frame(times, {name: np.array(values, float) for name, values in columns.items()})


def derive(*frames, formula="a - b", specs=()):
    history = Derivation([SignalSpec("f", formula=formula), *specs]).over(History.of(*frames))
    return history.by_signal(BEGINNING, END)["f"]["f"].tolist()


def test_an_input_that_skips_a_reading_or_is_invalid_leaves_no_value():
    frame = readings(MINUTE, a=[8, 8, 8, nan, 8, -999, 8, 8], b=[1, 2, 4, 4, 0, 4, 200, 8])
    specs = [SignalSpec("a", fault_codes=(-999,)), SignalSpec("b", high=100)]
    np.testing.assert_array_equal(derive(frame, formula="a / b", specs=specs), [8, 4, 2, nan, BAD, BAD, BAD, 1])


def test_a_slow_input_stands_until_its_next_reading_is_due():
    fast, slow = readings(30 * MINUTE, a=[50] * 9), readings(HOUR, b=[10, 20, 30])
    np.testing.assert_array_equal(derive(fast, slow), [nan, 40, nan, 30, 30, 20, 20, nan, nan])


def test_inputs_on_their_own_clocks_line_up_with_the_past_alone():
    one, other = readings(MINUTE, a=[10, 20, 30]), readings(MINUTE, SECOND, b=[1, 2, 3])
    np.testing.assert_array_equal(derive(one, other)[3:], [18, 28, 27])


def test_an_input_that_is_logged_on_change_stands_for_its_hold_limit():
    fast, setpoint = readings(DAY, a=[50] * 4), readings(DAY, b=[10])
    np.testing.assert_array_equal(derive(fast, setpoint, specs=[SignalSpec("b", hold=3 * DAY)]), [40, 40, 40, nan])


def test_a_formula_can_be_made_from_another():
    inner = SignalSpec("g", formula="a - b", high=5)
    assert derive(readings(MINUTE, a=[3, 9], b=[1, 1]), formula="g * a", specs=[inner]) == [6, BAD]


@given(st.integers(0, 2**32), st.sampled_from([SECOND, MINUTE, HOUR, MEMORY]), st.sampled_from([None, 30 * HOUR]))
def test_neither_cuts_nor_later_readings_change_a_value(seed, pace, hold):
    random, frames = np.random.default_rng(seed), []
    for name, slowness in {"a": 1, "b": 1, "c": 7}.items():
        steps = slowness * random.choice([1, 2, 2, 2, 2, 3, 40], size=140 // slowness)
        frames.append(Frame(steps.cumsum() * pace // 2, {name: random.choice([1, 2, 3, nan, BAD], len(steps))}))
    made = [SignalSpec("f", formula="a - b"), SignalSpec("g", formula="f * c"), SignalSpec("c", hold=hold)]
    derivation = Derivation(made)
    whole = derivation.over(History.of(*frames)).between(BEGINNING, END)
    cuts, parts = [0, *sorted(random.choice(whole.times, 6)), whole.times[-1]], []
    for after, until in pairwise(cuts):
        so_far = History.of(*(frame.between(after - derivation.reach, until) for frame in frames))
        parts.append(derivation.over(so_far).between(after, until).only("fg"))
    for name in "fg":
        np.testing.assert_array_equal(merge(parts)[name], whole[name])
