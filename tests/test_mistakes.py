"""An ordinary mistake ends a job with a line that says what to do."""

import logging

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gatebench.core.job import logged


@pytest.fixture(autouse=True)
def own_logger(monkeypatch):
    monkeypatch.setattr("gatebench.core.job.logger", logging.Logger("job"))


def test_a_full_disk_is_named_without_a_traceback(tmp_path, capsys):
    with pytest.raises(SystemExit), logged(tmp_path / "log"), pa.OSFile("/dev/full", "w") as full:
        pq.write_table(pa.table({"id": range(1000)}), full)
    advice = "gatebench: the disk is full. Free some space and run the same command again.\n"
    assert capsys.readouterr().err == advice


def test_a_bug_keeps_its_traceback(tmp_path):
    with pytest.raises(SystemExit), logged(tmp_path / "log"):
        raise KeyError("oops")
    assert "Traceback" in (tmp_path / "log").read_text()
