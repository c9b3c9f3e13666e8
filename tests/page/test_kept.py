import pytest

from gatebench.graph.results import GraphResult
from gatebench.measure.history.archive import NULL_OR_GIVEN, NotAResult, read_kept, read_result
from gatebench.measure.outcomes import Errored, Timeout, Void
from kept_support import check, system, timed, write_run


def test_a_file_without_a_format_version_loads(tmp_path):
    systems = {"a": system(reach1hop=2.0, reach2hop={"timeout_s": 5}), "b": {"skipped": "absent"}}
    result = read_result(write_run(tmp_path, 1, systems), GraphResult)
    assert result.scale.shape == "random"
    assert result.timings("reach1hop")["a"].median_ms == 2.0
    assert result.ran["a"].queries["reach2hop"] == Timeout(timeout_s=5)
    assert list(result.ran) == ["a"]


@pytest.mark.parametrize("b_said", ["7", "8"])
def test_a_query_that_an_older_file_marks_as_not_agreed_has_no_time(tmp_path, b_said):
    systems = {"a": system(reach1hop=1, reach2hop=2), "b": system(reach1hop=3, reach2hop=4)}
    checks = {"reach1hop": check(a="4", b="4"), "reach2hop": check(False, a="7", b=b_said)}
    result = read_result(write_run(tmp_path, 1, systems, correctness=checks), GraphResult)
    assert list(result.timings("reach1hop")) == ["a", "b"]
    assert result.timings("reach2hop") == {}


def test_in_a_current_file_only_the_wrong_system_loses_its_time(tmp_path):
    systems = {"a": system(reach1hop=1), "b": system(reach1hop={"void": "wrong ids"})}
    checks = {"reach1hop": check(False, "4", a="4", b="5")}
    result = read_result(
        write_run(tmp_path, 1, systems, correctness=checks, format_version=1), GraphResult
    )
    assert list(result.timings("reach1hop")) == ["a"]


def test_a_time_needs_the_backing_of_its_own_file(tmp_path):
    systems = {"a": system(reach1hop=1), "b": system(reach1hop=timed(1) | {"void": "wrong"})}
    systems |= {"c": system(reach1hop=1)}
    checks = {"reach1hop": check(True, "4", a="5", c="error: refused")}
    result = read_result(write_run(tmp_path, 1, systems, correctness=checks), GraphResult)
    assert [type(cell) for _, _, cell in result.cells()] == [Void, Void, Errored]


@pytest.mark.parametrize("odd", [timed(float("nan")), timed(0), timed(-1), {}, "fast"])
def test_one_odd_cell_costs_no_other_cell(tmp_path, odd):
    result = read_result(
        write_run(tmp_path, 1, {"a": system(reach1hop=1, reach2hop=odd)}), GraphResult
    )
    assert isinstance(result.ran["a"].queries["reach2hop"], Errored)
    assert result.timings("reach1hop")["a"].median_ms == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    file = write_run(tmp_path, 1, {"a": system(reach1hop=1)})
    clean = read_result(file, GraphResult)
    file.write_text(file.read_text(), encoding=encoding)
    assert read_result(file, GraphResult) == clean


def test_files_that_are_no_results_are_listed_with_a_reason(tmp_path):
    good = write_run(tmp_path, 1, {"a": system(reach1hop=1)})
    write_run(tmp_path, 2, {}).write_text(good.read_text()[:90])
    write_run(tmp_path, 3, {}).write_text("[]")
    write_run(tmp_path, 4, {}, format_version=99)
    write_run(tmp_path, 5, {}, scale={})
    for name in ("baseline.json", "copy of bench.json"):
        (tmp_path / name).write_text(good.read_text())
    kept = read_kept(tmp_path, GraphResult)
    assert [run.file for run in kept.runs] == [good]
    causes = ["half-written", "no JSON object", "upgrade gatebench", "scale.nodes", "its name"]
    for ignored, cause in zip(kept.ignored, causes, strict=True):
        assert cause in ignored.reason


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(NotAResult, match=r"absent\.json: No such file"):
        read_result(tmp_path / "absent.json", GraphResult)


def test_no_null_is_dropped_that_a_record_requires():
    schema = GraphResult.model_json_schema()
    required = {
        name
        for record in (schema, *schema["$defs"].values())
        for name in record.get("required", ())
        if {"type": "null"} in record["properties"][name].get("anyOf", ())
    }
    assert required == NULL_OR_GIVEN
