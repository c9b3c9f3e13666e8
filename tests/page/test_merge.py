from gatebench.graph.results import GraphResult
from gatebench.measure.history.archive import read_kept
from gatebench.measure.history.merge import as_document, merge
from gatebench.report.page.history import entries
from kept_support import check, system, write_run


def merged(folder):
    return as_document(read_kept(folder, GraphResult))["datasets"]


def cells(dataset, label="reach1hop"):
    return {name: found["queries"][label] for name, found in dataset["systems"].items()}


def medians(dataset, label="reach1hop"):
    return {name: cell.get("median_ms") for name, cell in cells(dataset, label).items()}


def test_each_system_comes_from_its_newest_run(tmp_path):
    first = write_run(tmp_path, 1, {"a": system(reach1hop=1), "b": system(reach1hop=2)})
    second = write_run(tmp_path, 2, {"b": system(reach1hop=4), "c": system(reach1hop=8)})
    (dataset,) = merged(tmp_path)
    assert medians(dataset) == {"a": 1, "b": 4, "c": 8}
    assert dataset["sources"] == {"a": first.name, "b": second.name, "c": second.name}
    assert dataset["speedup_vs"]["c"] == {"reach1hop": 8}


def test_newest_goes_by_the_moment_and_not_by_the_local_clock(tmp_path):
    write_run(tmp_path, 1, {"a": system(reach1hop=1)}, generated_at="2026-01-01T09:00:00-08:00")
    write_run(tmp_path, 2, {"a": system(reach1hop=2)}, generated_at="2026-01-01T12:00:00")
    assert medians(merged(tmp_path)[0]) == {"a": 1}


def test_a_skipped_or_failed_system_never_replaces_a_good_run(tmp_path):
    write_run(tmp_path, 1, {name: system(reach1hop=1) for name in "abc"})
    crashed = system(reach1hop={"crashed": "killed"})
    write_run(tmp_path, 2, {"a": {"skipped": "absent"}, "b": {"error": "no start"}, "c": crashed})
    (dataset,) = merged(tmp_path)
    assert medians(dataset) == {"a": 1, "b": 1, "c": 1}
    causes = [why.rpartition(": ")[2] for why in dataset["passed_over"].values()]
    assert causes == ["absent", "no start", "killed"]


def test_a_newer_wrong_answer_replaces_a_good_run_until_it_is_put_right(tmp_path):
    def run(day, cell, said):
        checks = {"reach1hop": check(said == "4", "4", a=said)}
        write_run(
            tmp_path, day, {"a": system(reach1hop=cell)}, correctness=checks, format_version=1
        )

    run(1, 1, "4")
    run(2, {"void": "wrong"}, "5")
    write_run(tmp_path, 3, {"a": {"skipped": "absent"}})
    (dataset,) = merged(tmp_path)
    assert cells(dataset) == {"a": {"void": "wrong"}}
    assert dataset["correctness"]["reach1hop"]["agree"] is False
    run(4, 3, "4")
    (dataset,) = merged(tmp_path)
    assert medians(dataset) == {"a": 3}
    assert dataset["correctness"]["reach1hop"]["agree"] is True


def test_runs_that_each_agreed_with_themselves_can_disagree_once_merged(tmp_path):
    for day, name, said in ((1, "a", "4"), (2, "b", "5")):
        checks = {"reach1hop": check(**{name: said}), "reach2hop": check(**{name: "9"})}
        write_run(tmp_path, day, {name: system(reach1hop=1, reach2hop=2)}, correctness=checks)
    (dataset,) = merged(tmp_path)
    assert dataset["correctness"]["reach1hop"]["agree"] is False
    assert medians(dataset) == {"a": None, "b": None}
    assert medians(dataset, "reach2hop") == {"a": 2, "b": 2}
    assert dataset["speedup_vs"] == {"a": {"reach2hop": 1}, "b": {"reach2hop": 1}}


def test_an_oracle_count_from_any_run_decides_who_was_wrong(tmp_path):
    write_run(tmp_path, 1, {"a": system(reach1hop=1)}, correctness={"reach1hop": check(a="5")})
    checks = {"reach1hop": check(True, "4", b="4")}
    write_run(tmp_path, 2, {"b": system(reach1hop=2)}, correctness=checks)
    assert medians(merged(tmp_path)[0]) == {"a": None, "b": 2}


def test_shapes_sizes_and_machines_stay_apart(tmp_path):
    kinds = [{"shape": "chain"}, {"shape": "grid"}, {}, {"host": "bench-2"}, {"nodes": 200}]
    for day, kind in enumerate(kinds, 1):
        write_run(tmp_path, day, {"a": system(reach1hop=day)}, **kind)
    assert {dataset["id"]: medians(dataset)["a"] for dataset in merged(tmp_path)} == {
        "chain-100": 1,
        "grid-100": 2,
        "random-100 (host bench-1)": 3,
        "random-100 (host bench-2)": 4,
        "random-200": 5,
    }


def test_a_duel_stands_until_one_of_its_systems_is_timed_again(tmp_path):
    duel = {"baseline": "a", "candidate": "b", "margin": 1.05, "pinned": False}
    write_run(tmp_path, 1, {name: system(reach1hop=1) for name in "ab"}, duels=[duel])
    write_run(tmp_path, 2, {"c": system(reach1hop=1)})
    assert [duel["candidate"] for duel in merged(tmp_path)[0]["duels"]] == ["b"]
    write_run(tmp_path, 3, {"b": system(reach1hop=1)})
    assert merged(tmp_path)[0]["duels"] == []


def merged_cells(folder):
    [merged] = merge(read_kept(folder, GraphResult).runs)
    return merged, {(name, label): cell for name, label, cell in merged.result.cells()}


def test_a_narrower_run_replaces_only_its_own_cells(tmp_path):
    first = write_run(tmp_path, 1, {"a": system(q1=1, q2=2), "b": system(q1=5, q2=6)})
    write_run(tmp_path, 2, {"a": system(q1=3)})
    merged, cells = merged_cells(tmp_path)
    assert {cell: each.median_ms for cell, each in cells.items()} == {
        ("a", "q1"): 3,
        ("a", "q2"): 2,
        ("b", "q1"): 5,
        ("b", "q2"): 6,
    }
    assert {cell: run.file for cell, run in merged.earlier.items()} == {("a", "q2"): first}

    write_run(tmp_path, 3, {"a": system(q1=4) | {"engine": "Engine 2.0"}})
    assert ("a", "q2") not in merged_cells(tmp_path)[1]


def test_a_time_does_not_outlive_the_system_s_own_query(tmp_path):
    write_run(tmp_path, 1, {"a": system(q1=1, q2=2)})
    write_run(tmp_path, 2, {"a": system(q1=3) | {"own_queries": {"reach": "SELECT {start}"}}})
    assert list(merged_cells(tmp_path)[1]) == [("a", "q1")]


def test_a_wrong_answer_stands_until_that_query_is_answered_rightly(tmp_path):
    wrong = {"correctness": {"q2": check(agree=False)}, "format_version": 1}
    write_run(tmp_path, 1, {"a": system(q1=1, q2={"void": "wrong"})}, **wrong)
    for day, later in enumerate([system(q1=1), system(q1=1, q2={"timeout_s": 5})], start=2):
        write_run(tmp_path, day, {"a": later})
        merged, cells = merged_cells(tmp_path)
        assert (cells["a", "q2"].void, merged.result.correctness["q2"].agree) == ("wrong", False)
    write_run(tmp_path, 4, {"a": system(q2=2)})
    assert not merged_cells(tmp_path)[0].result.wrong_answers()


def test_a_history_marks_where_the_query_s_text_changed(tmp_path):
    for day, text in enumerate(["SELECT 1", "SELECT 2", "SELECT 1"], start=1):
        statements = {"statements": {"q": {"gated": text, "timed": text}}}
        write_run(tmp_path, day, {"a": system(q=day) | statements})
    assert [entry.text for entry in entries(merged_cells(tmp_path)[0].runs)] == [1, 2, 1]
