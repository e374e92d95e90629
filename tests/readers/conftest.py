import math
import re
from dataclasses import dataclass

import pytest

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.times import iso
from monitoring.readers import ReadOptions, Report, delimited, read_file
from sentinel.management.exits import as_exit


@dataclass
class Result:
    frame: Frame
    report: Report

    @property
    def times(self):
        return [iso(time) for time in self.frame.times]

    @property
    def values(self):
        """None where nothing arrived, and "bad" where something unusable did."""
        return {
            name: [None if math.isnan(value) else "bad" if value == math.inf else value for value in column.tolist()]
            for name, column in self.frame.columns.items()
        }

    @property
    def counts(self):
        return self.report.stored, self.report.repeated, self.report.rejected


@pytest.fixture(scope="module", params=[0, delimited.FEW_BYTES], ids=["arrow", "by line"])
def read(tmp_path_factory, request):
    """Read text, bytes or a path the way an import does, with each of the two parsers. The report must add up."""
    upload = tmp_path_factory.mktemp("readers") / "upload"

    def read(content, **options):
        path = content
        if isinstance(content, str | bytes):
            (path := upload).write_bytes(content.encode() if isinstance(content, str) else content)
        report, frames = Report(), []
        for frame in read_file(path, ReadOptions(**options), report):
            assert (frame.times[1:] > frame.times[:-1]).all()
            report.discount(frame, merge([held for held in frames if held.times[-1] >= frame.times[0]]))
            frames.append(frame)
        assert report.rows == report.stored + report.repeated + report.rejected
        return Result(merge(frames), report)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "FEW_BYTES", request.param)
        yield read


@pytest.fixture
def refusal(read):
    """The message as a command shows it."""

    def refusal(content, **options):
        with pytest.raises(Refusal) as caught:
            read(content, **options)
        assert not re.search("--(?!data-binary)[a-z]", str(caught.value))
        return str(as_exit(caught.value))

    return refusal


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a short file behave like a long one."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 500)
    monkeypatch.setattr(delimited, "HEAD_ROWS", 10)
