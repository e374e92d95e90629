"""What a file cannot say about itself: the refusal names an option, and the option settles it."""

from argparse import ArgumentParser
from dataclasses import fields

import pytest

from monitoring.readers import ReadOptions, Split
from sentinel.management.exits import FLAGS
from sentinel.management.reading_options import add_reading_options, reading_options
from tests.readers.test_formats import workbook, zipped

A, B = "2024-05-02 07:00", "2024-05-02 07:01"
TIMES = ["2024-05-02T07:00:00Z", "2024-05-02T07:01:00Z"]


@pytest.mark.parametrize(
    ("content", "flag", "options"),
    [
        ("t (min),bar\n0,1\n1,2", "--start", {"start": A}),
        ("Elapsed,bar\n0:00:00,1\n0:01:00,2", "--start", {"start": A}),
        ("time (ms),bar\n111600000,1\n111660000,2", "--start", {"start": "2024-05-01"}),
        (f"time,bar\n{A},1\n{B},2".encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}),
        ("Time,bar\n25200,1\n25260,2", "--start", {"start": "2024-05-02"}),
        ("time,bar\n2024-123 07h00,1\n2024-123 07h01,2", "--time-format", {"time_format": "%Y-%j %Hh%M"}),
        ("Date,Time,bar\n2024-05-02,700,1\n2024-05-02,701,2", "--time-format", {"time_format": "%Y-%m-%d %H%M"}),
        ("bar,k\n1,1714633200\n2,1714633260", "--time-column", {"time_column": ("K",)}),
        (f"Время,bar\n{A},1\n{B},2".encode("cp1251"), "--encoding", {"encoding": "cp1251"}),
        (
            workbook(A=[["time", "bar"], [A, 5], [B, 6]], B=[["time", "bar"], [A, 1], [B, 2]]),
            "--sheet",
            {"sheet": "b"},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_option_that_a_refusal_names_settles_it(read, refusal, content, flag, options):
    assert flag in refusal(content)
    result = read(content, **options)
    assert (result.times, result.values) == (TIMES, {"bar": [1, 2]})


@pytest.mark.parametrize(
    ("options", "flag"),
    [
        ({"encoding": "klingon"}, "--encoding"),
        ({"encoding": "hex"}, "--encoding"),
        ({"header_line": 9}, "--header-line"),
        ({"time_column": ("when",)}, "--time-column"),
        ({"time_format": "%Q"}, "--time-format"),
        ({"time_format": "%d.%m.%Y"}, "--time-format"),
        ({"tag_column": "what"}, "--tag-column"),
        ({"value_column": "what"}, "--value-column"),
        ({"sheet": "c.csv"}, "--sheet"),
    ],
)
def test_an_option_that_does_not_fit_is_refused_by_name(refusal, options, flag):
    assert flag in refusal(zipped({"a.csv": f"time,bar\n{A},1"}), **options)


def test_the_header_may_be_far_down_or_look_like_a_title(read):
    assert read("note,1\n" * 500 + f"time,bar\n{A},1", header_line=501).values == {"bar": [1]}
    assert read(f"time,a,b\ntime,bar,amps\n{A},1,2", header_line=2).values == {"bar": [1], "amps": [2]}


def test_a_format_may_hold_fractions_offsets_and_unpadded_clocks(read):
    result = read("time,a\n02|05|2024 09:00:00.25+0200,1", time_format="%d|%m|%Y %H:%M:%S.%f%z", timezone="Asia/Tokyo")
    assert result.frame.times.tolist() == [1714633200_250000]
    result = read("Y,D,H,a\n2024,123,30,1", time_column=("Y", "D", "H"), time_format="%Y %j %H%M")
    assert result.times == ["2024-05-02T00:30:00Z"]


def test_a_time_of_day_that_passes_midnight_is_no_elapsed_time(refusal):
    assert "Line 3" in refusal("time,a\n23:59:00,1\n00:00:00,2", start="2024-05-02")


def parsed(*arguments):
    add_reading_options(parser := ArgumentParser())
    return vars(parser.parse_args(arguments))


def test_options_that_are_not_given_fall_back_to_the_remembered_ones():
    remembered = ReadOptions("Europe/Berlin", True, ("label",), sheet="Data")
    assert reading_options(parsed()) == ReadOptions()
    assert reading_options(parsed(), remembered) == remembered
    given = parsed("--month-first", "--ignore", "a, b", "--ignore", "c", "--sheet", "")
    assert reading_options(given, remembered) == ReadOptions("Europe/Berlin", False, ("a", "b", "c"))


def test_the_start_of_one_file_is_not_applied_to_the_next():
    assert reading_options(parsed(), ReadOptions(start=A)) == ReadOptions()


def test_every_field_has_a_flag():
    assert FLAGS.keys() == {field.name for field in (*fields(ReadOptions), *fields(Split))}
    assert parsed().keys() == {field.name for field in fields(ReadOptions)}
