import csv
import io
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from monitoring.declarations import Declaration, edited
from monitoring.engine import formulas
from monitoring.engine.errors import Refusal
from monitoring.engine.specs import SignalKind
from monitoring.tag_lists import TagList, as_csv

PRESENT = {name: Declaration(name) for name in ("ambient", "Oil temp", "p_in", "p_out")}
ROWS = [
    ["signal", "kind", "unit", "high_limit", "fault_codes", "formula"],
    ["ambient", "driver", "°C", "", "-9999 32767", ""],
    ["Oil temp", "", "°C", "90.5", "", ""],
    ["rise", "", "bar", "1200", "", 'max(p_out - p_in, 0) / "Oil temp"'],
]
EXPECTED = PRESENT | {
    "ambient": Declaration("ambient", "driver", unit="°C", fault_codes=[-9999, 32767]),
    "Oil temp": Declaration("Oil temp", unit="°C", high_limit=90.5),
    "rise": Declaration("rise", unit="bar", high_limit=1200, formula='max(p_out - p_in, 0) / "Oil temp"'),
}


@pytest.fixture(scope="module")
def declared(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "tags.csv"

    def declared(content, present=PRESENT):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        tag_list = TagList.read(path)
        with tag_list.located():
            return edited(present, tag_list.edits)

    return declared


@given(
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r\n\r\n"]),
    case=st.sampled_from([str, str.upper, str.title]),
    titles=st.lists(st.sampled_from([["Tags, line 2; as built"], [], ["", "", ""], ["Signal"]]), max_size=3),
    order=st.permutations(range(6)),
)
def test_a_list_reads_the_same_however_it_was_saved(declared, separator, mark, encoding, ending, case, titles, order):
    rows = [[case(row[at]).replace(".", mark) if at != 2 else row[at] for at in order] for row in ROWS]
    rows[0] = [case(name.replace("_", " ")) for name in rows[0]]
    rows[3] = [ROWS[3][at] for at in order]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows([*titles, *rows, [""] * 6])
    assert declared(text.getvalue().encode(encoding)) == EXPECTED


def test_a_workbook_may_hold_other_sheets_too(declared):
    book, file = Workbook(), io.BytesIO()
    book.active.append(["Revision", 3])
    sheet = book.create_sheet("Tags")
    for row in [["Tag list"], *ROWS[:2], ["Oil temp", None, "°C", 90.5], ROWS[3]]:
        sheet.append(row)
    book.save(file)
    assert declared(file.getvalue()) == EXPECTED


def test_row_numbers_and_remarks_are_passed_over(declared):
    assert declared(",signal,Comment,high_limit\n0,p_in,Ask the fitter,4")["p_in"].settings == {"high_limit": 4}


def test_a_formula_typed_by_hand_may_begin_with_a_quoted_name(declared):
    assert declared('signal,formula\nover,"oil TEMP" - AMBIENT')["over"].formula == '"Oil temp" - ambient'


def test_an_empty_cell_clears_a_setting_but_no_unit_and_absent_columns_and_rows_change_nothing(declared):
    after = declared("signal,high_limit,unit\nOil temp,,\nambient,50,", EXPECTED)
    assert (after["Oil temp"].high_limit, after["Oil temp"].unit, after["ambient"].kind) == (None, "°C", "driver")
    assert after["rise"] == EXPECTED["rise"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "No column is called “signal”"),
        ("time,p_in\n2024-05-01,3", "No column is called “signal”"),
        ("signal,kind", "no signals"),
        ("Tags\nsignal,hi_limit\np_in,3", "Line 2: .* no column “hi_limit”. Did you mean “high_limit”"),
        ("signal,unit,Units\np_in,a,b", "Line 1: “Units” repeats"),
        ("signal,kind\n\np_in,input", "Line 3: “input” is not a kind"),
        ("signal,kind\nambeint,driver", "Line 2: There is no signal “ambeint”. Did you mean “ambient”"),
        ("signal,kind\np_in,\nP_IN,driver", "Line 3: “P_IN” is on line 2 already"),
        ("signal,kind\n,driver", "Line 2: The row names no signal"),
        ("signal,high_limit\np_in,hot", "Line 2: “hot” in “high_limit” is not a number"),
        ("signal,high_limit\np_in,inf", "not a number"),
        ("signal,high_limit\np_in,90,5", "Line 2: “5” stands in no column"),
        ("signal;high_limit\np_in;1.500", "Line 2: .* could be 1.5 or 1500"),
        ("signal,low_limit,high_limit\np_in,5,5", "Line 2: The high limit .* must be above the low limit"),
        ("signal,high_limit,sensor_max\np_in,90,80", "Line 2: .* the limit would not work"),
        ("signal,hold\np_in,0", "Line 2: The hold must be longer"),
        ("signal,formula\np_in,p_out * 2", "Line 2: “p_in” is a measured signal"),
        ("signal,formula\nx,p_otu * 2", "Line 2: There is no signal “p_otu”"),
        ("signal,formula\nx,y + p_in\ny,x", "Line .: A formula cannot be made from itself"),
        ("signal,formula\nx,open('f')", "Line 2: There is no function"),
        ("signal,unit\np_in," + "m" * 31, "Line 2: The unit may have at most 30"),
        ("signal,display_name\np_in,Давление".encode("cp1251"), "Save it as “CSV UTF-8”"),
        pytest.param("signal\n" + "x\n" * 3000, "number of rows is past the limit", id="rows"),
        pytest.param("signal\n" + "x" * 2_000_000, "size of the file", id="bytes"),
    ],
)
def test_a_mistake_is_refused_with_its_cause_and_line(declared, content, message):
    with pytest.raises(Refusal, match=f"^tags.csv: .*{message}"):
        declared(content)


@given(st.binary(max_size=60) | st.text(',;"\n\t-1.5e aℵ\0', max_size=40).map(str.encode))
def test_no_content_gives_anything_but_a_list_or_a_refusal(declared, rows):
    try:
        assert declared(b"signal,high_limit,fault_codes,hold,formula\np_in" + rows).keys() >= PRESENT.keys()
    except Refusal as refusal:
        assert str(refusal).startswith("tags.csv: ")


words = st.text('=+-@,;"aÖ°1. ', min_size=1, max_size=10).map(lambda text: " ".join(text.split()) or "a")
numbers = st.floats(-1e12, 1e12)


@given(words, words, words, st.sampled_from(["", *SignalKind]), st.lists(numbers, min_size=4, max_size=4, unique=True))
def test_a_download_runs_nothing_in_a_spreadsheet_and_reads_back_the_same(declared, name, label, unit, kind, bounds):
    low, low_limit, high_limit, high = sorted(bounds)
    own = Declaration(name, kind, label, unit, low_limit, high_limit, "", bounds, low, high, timedelta(seconds=90))
    made = Declaration("made", formula=f"-{formulas.quoted(name)} + 1")
    content = as_csv([own, made])
    assert declared(content, {name: Declaration(name)}) == {name: own, "made": made}
    for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig"))):
        assert not any(
            row[column].startswith(tuple("=+-@")) for column in ("signal", "display_name", "unit", "formula")
        )
