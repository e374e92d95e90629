from hypothesis import given
from hypothesis import strategies as st

from monitoring.engine.times import moment
from review import coverage
from review.models import Label, Verdict

LABELS = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 15), st.integers(1, 3), st.sampled_from(Verdict.values)))


@given(LABELS)
def test_each_moment_holds_each_reviewers_latest_label_and_no_other(given):
    labels = [
        Label(pk=pk, start=moment(start), end=moment(start + length), reviewer_id=reviewer, verdict=verdict)
        for pk, (start, length, reviewer, verdict) in enumerate(given, 1)
    ]
    stretches = coverage.stretches(reversed(labels))
    for time in range(50):
        latest = {label.reviewer_id: label.pk for label in labels if label.span.start < time <= label.span.end}
        found = [label.pk for stretch in stretches if stretch.start < time <= stretch.end for label in stretch.labels]
        assert found == sorted(latest.values())
