from gatebench.graph.results import GraphResult
from gatebench.measure.history.archive import read_kept
from gatebench.measure.history.merge import as_document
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
