"""Made-up readings in the layouts that historians, loggers and databases export."""

from datetime import datetime

import pytest

from tests.readers.test_formats import workbook, zipped

A, B = "2024-05-02 07:00:00", "2024-05-02 07:01:00"
TIMES = ["2024-05-02T07:00:00Z", "2024-05-02T07:01:00Z"]
RANGE = "2024-05-01T00:00:00Z,2024-05-03T00:00:00Z"

SECOND_IS_BAD = {
    "PI": "Tag,Timestamp,Value,Status\np,02-May-24 07:00:00,1.5,0\np,02-May-24 07:01:00,I/O Timeout,-246",
    "PI Web API": f"Name,Timestamp,Value,UnitsAbbreviation,Good\np,{A},1.5,bar,True\np,{B},248,bar,False",
    "PI DataLink": f"p,,q,\n{A},1.5,{B},2\n{B},Shutdown,{A},3",
    "Ignition": "tagpath,intvalue,floatvalue,dataintegrity,t_stamp\np,,1.5,192,1714633200000\np,0,,0,1714633260000",
    "Ignition group": f"pump_ndx,p,t_stamp,quality_code\n1,1.5,{A},192\n2,0,{B},0",
    "WinCC": 'VarName;TimeString;VarValue;Validity\n"p";"02.05.2024 07:00:00";1,5;1\n"p";"02.05.2024 07:01:00";0;0',
    "Wonderware": f"DateTime,TagName,Value,vValue,Quality,OPCQuality\n{A},p,1.5,1.5,0,192\n{B},p,0,0,1,24",
    "Campbell": f'"TOA5","hut","CR1000"\n"TIMESTAMP","RECORD","p"\n"TS","RN","bar"\n"","","Avg"\n{A},0,1.5\n{B},1,NAN',
    "HOBO": 'Plot Title: 1\n#,"Date Time, GMT-05:00",p\n1,2024/05/02 02:00:00 AM,1.5\n2,2024/05/02 02:01:00 AM,Error',
    "InfluxDB": f",table,_start,_stop,_time,_value,_field,_measurement\n,0,{RANGE},{A},1.5,p,m\n,0,{RANGE},{B},NaN,p,m",
    "Home Assistant": f"entity_id,state,last_changed\np,1.5,{A}\np,unavailable,{B}",
    "a quality by any name": f"time,tag,value,flag\n{A},p,1.5,Good\n{B},p,0,Bad",
    "a lost link": f"time,tag,value,status\n{A},p,1.5,\n{B},p,0,Comm Fail",
    "aligned by spaces": f"date       time       p\n{A}   1.5\n{B}   NaN",
}


@pytest.mark.parametrize("source", SECOND_IS_BAD)
def test_an_export_loads_as_it_is(read, source):
    result = read(SECOND_IS_BAD[source])
    assert (result.times, result.values["p"], result.counts[1:]) == (TIMES, [1.5, "bad"], (0, 0))
    assert result.values.keys() <= {"p", "q"}


@pytest.mark.parametrize("name", ["id", "index", "seq", "No", "station", "machine", "unit", "note", "status", "name"])
def test_a_measurement_is_a_signal_whatever_its_name(read, name):
    assert read(f"time,{name},value\n{A},0.5,1\n{B},0.7,2").values == {name: [0.5, 0.7], "value": [1, 2]}


def test_whole_numbers_that_do_not_count_the_rows_are_a_signal(read):
    rows = "".join(f"{1714633200 + row},{row // 4},{row * 7 % 12},1\n" for row in range(12))
    assert list(read("time,seq,index,a\n" + rows).values) == ["seq", "a"]


@pytest.mark.parametrize("states", [("1", "0"), ("true", "false")])
@pytest.mark.parametrize(("value", "flag"), [("value", "status"), ("value", "valid"), ("pump", "pump_status")])
def test_a_flag_beside_one_value_is_no_quality(read, states, value, flag):
    assert read(f"time,{value},{flag}\n{A},5,{states[0]}\n{B},6,{states[1]}").values == {value: [5, 6], flag: [1, 0]}


def test_a_measured_quality_is_a_signal(read):
    assert read(f"time,air,air quality\n{A},1,34\n{B},2,55").values == {"air": [1, 2], "air quality": [34, 55]}


def test_numbered_tags_stay_apart_though_they_share_no_time(read):
    rows = "".join(f"{row % 2},{1714633200 + row},{row}\n" for row in range(4))
    assert read("id,time,value\n" + rows).values == {"0": [0, None, 2, None], "1": [None, 1, None, 3]}


@pytest.mark.parametrize("header", ["time,rig,bar,amps", "time,rig,tag,value", "time,unit,tag,value"])
def test_sources_that_take_turns_are_not_merged(refusal, header):
    rows = "".join(f"\n{1714633200 + row},{'AB'[row % 2]},7,{row}" for row in range(8))
    assert f"leave “{header.split(',')[1]}” out" in refusal(header + rows)


def test_one_file_a_sensor_gives_one_signal_each(read):
    members = {
        "PT101_2024-05.csv": f"time,value\n{A},1",
        "PT101_2024-06.csv": f"time,value\n{B},2",
        "PT102_2024-05.csv": f"time,value\n{A},3",
    }
    assert read(zipped(members)).values == {"PT101": [1, 2], "PT102": [3, None]}


@pytest.mark.parametrize("names", [("2024-05.csv", "2024-06.csv"), ("log May.csv", "log June.csv"), ("a", "a (1)")])
def test_instalments_of_one_sensor_stay_one_signal(read, names):
    members = {names[0]: f"time,value\n{A},1", names[1]: f"time,value\n{B},2", "notes": "Made by hand\nOn 2024-07-01"}
    assert read(zipped(members)).values == {"value": [1, 2]}


def test_a_workbook_may_mix_numbers_and_text_with_decimal_commas(read):
    first, second = map(datetime.fromisoformat, (A, B))
    rows = [["time", "on", "a", "b"], [first, 1, "1015,5", "-8,125"], [second, 0, 1016, "-7,125"]]
    assert read(workbook(A=rows)).values == {"on": [1, 0], "a": [1015.5, 1016], "b": [-8.125, -7.125]}
    rows = [["time", "a", "b"], [first, "0,5", 1.234], [second, "0,7", 2.345]]
    assert read(workbook(A=rows)).values == {"a": [0.5, 0.7], "b": [1.234, 2.345]}


@pytest.mark.parametrize("read", [0], indirect=True)
def test_five_hundred_tags_may_share_no_time_at_all(read):
    result = read("time,tag,value\n" + "".join(f"{1714633200 + row},t{row % 500},1\n" for row in range(2000)))
    assert (len(result.frame.columns), result.counts) == (500, (2000, 0, 0))
