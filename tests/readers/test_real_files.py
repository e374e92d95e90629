"""The `read` command on awkward inputs, and the readers on public data sets."""

import csv
import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from django.core.management import CommandError, call_command

from monitoring.readers import ReadOptions, read_events

INPUTS = Path(__file__).with_name("inputs")
CASES = json.loads((INPUTS / "cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_read_prints_the_right_rows_or_names_the_cause(case, capsys):
    if "refused_naming" in case:
        with pytest.raises(CommandError) as caught:
            call_command("read", INPUTS / case["file"], *case["options"])
        assert all(word in str(caught.value) for word in case["refused_naming"])
        assert not capsys.readouterr().out
        return
    call_command("read", INPUTS / case["file"], *case["options"])
    printed = capsys.readouterr()
    header, *rows = csv.reader(printed.out.splitlines())
    assert header == ["timestamp", *case["signals"]]
    assert [
        [datetime.fromisoformat(at), *(float(cell) if cell else None for cell in cells)] for at, *cells in rows
    ] == [[datetime.fromisoformat(at), *values] for at, *values in case["rows"]]
    assert "rows read" in printed.err


def test_read_keeps_a_name_from_becoming_a_formula(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("time,=1+1\n2024-05-02 07:00,1")
    call_command("read", path)
    assert capsys.readouterr().out.startswith("timestamp,'=1+1\n")


def test_reading_does_not_import_pandas():
    script = (
        "import sys; from monitoring.readers import *\n"
        "for path in sys.argv[1:]: list(read_file(path, ReadOptions('America/Chicago', True), Report()))\n"
        "read_payload(b'{\"time\": 1714633200, \"a\": 1}', '', ReadOptions(), Report())\n"
        "print('pandas' in sys.modules)"
    )
    paths = [INPUTS / name for name in ("clock_goes_back.csv", "european_with_title.csv", "long_with_quality.csv")]
    assert (
        subprocess.check_output([sys.executable, "-c", script, *paths], cwd=INPUTS.parents[2], text=True) == "False\n"
    )


@pytest.mark.parametrize("read", [0], indirect=True)
def test_every_public_file_reads_as_pandas_reads_it_when_told_how(datasets, read, refusal):
    paths = sorted(datasets.rglob("*.csv"))
    assert paths
    for path in paths:
        if path.name == "events.csv":
            assert len(read_events(path, ReadOptions())) == len(pd.read_csv(path))
        elif path.name == "WELL-00002_20131104014101.csv":
            assert "spreadsheet" in refusal(path)
        else:
            table = pd.read_csv(path, sep=";" if "skab" in path.parts else ",", skipinitialspace=True)
            table = table.drop(columns="Unnamed: 0", errors="ignore")
            spelling = "%d/%m/%y %H" if "batadal" in path.parts else "ISO8601"
            table = table.groupby(pd.to_datetime(table.pop(table.columns[0]), format=spelling)).last()
            result = read(path)
            assert list(result.frame.columns) == list(table) and not result.report.rejected
            assert (result.frame.times == table.index.as_unit("us").asi8).all()
            np.testing.assert_allclose(np.column_stack(list(result.frame.columns.values())), table, rtol=1e-12)
