import pytest

from monitoring.engine.errors import Refusal
from monitoring.engine.times import iso
from monitoring.readers import ReadOptions, read_events
from tests.readers.test_formats import workbook


@pytest.fixture
def events(tmp_path):
    def events(content, **options):
        (path := tmp_path / "events").write_bytes(content.encode() if isinstance(content, str) else content)
        return [(*map(iso, span), name) for span, name in read_events(path, ReadOptions(**options))]

    return events


@pytest.mark.parametrize(
    "content",
    [
        "start,end,type\n2024-05-02 07:00,2024-05-13 09:00,Air leak\n",
        "Failures\n\nNr;Failure;End Time;Start Time\n1;Air leak;13/05/2024 09:00;02/05/2024 07:00\n;;;\nTotal;1;;\n",
        workbook(A=[["From", "To", "What"], ["2024-05-02 07:00", "2024-05-13 09:00", "Air leak"]]),
    ],
    ids=["clean", "typed", "workbook"],
)
def test_events_keep_both_ends_and_their_name(events, content):
    assert events(content) == [("2024-05-02T07:00:00Z", "2024-05-13T09:00:00Z", "Air leak")]


def test_a_bare_date_is_a_whole_day_in_the_zone(events):
    assert events("start,end\n2024-05-02,2024-05-02", timezone="Asia/Tokyo") == [
        ("2024-05-01T15:00:00Z", "2024-05-02T14:59:59Z", "")
    ]


def test_an_event_with_only_a_start_is_an_instant(events):
    assert events("start\n2024-05-02 07:00") == [("2024-05-02T07:00:00Z", "2024-05-02T07:00:00Z", "")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("start,end\n2024-05-02 09:00,2024-05-02 07:00", "Line 2: the event ends"),
        ("start,end\n2024-05-02 09:00,2024-05-02 10:00\n2024-05-32 09:00,2024-06-01 09:00", "Line 3"),
        ("start,end\n2024-05-02 09:00,", "Line 2"),
        ("start,end\n02/05/2024,03/05/2024", "--day-first"),
        ("time,bar\n2024-05-02 09:00,1", "“start”"),
        ("start,end\n", "no events"),
    ],
)
def test_a_doubtful_event_is_refused_not_dropped(events, content, cause):
    with pytest.raises(Refusal, match=cause):
        events(content)
