import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebench.agent.scoring import score
from gatebench.agent.tasks.base import Key

MATCH, WRONG, INVALID = "evidence_pending", "wrong_answer", "invalid_answer"
NUMBER, INTEGER = {"type": "number"}, {"type": ["integer", "null"]}


def status(text, expected, schema=None, unordered=()):
    key = Key(answer_schema=schema or {}, expected=expected, unordered=list(unordered))
    return score(text, key).status


@pytest.mark.parametrize(
    ("text", "expected", "schema", "verdict"),
    [
        ("92", 92.0, NUMBER, MATCH),
        ("92.0", 92, INTEGER, MATCH),
        ("92.0000009", 92, NUMBER, MATCH),
        ("92.000002", 92, NUMBER, WRONG),
        ("1000000009", 1e9, NUMBER, MATCH),
        ("1000000011", 1e9, NUMBER, WRONG),
        ("1767225601000", 1767225600000, INTEGER, WRONG),
        ("1767225601000", 1767225600000, {}, WRONG),
        ("1" + "0" * 400, 1.5, NUMBER, WRONG),
        ("true", 1, {}, WRONG),
        ("1", True, {}, WRONG),
        ("true", 1, NUMBER, INVALID),
        ('"92"', 92, NUMBER, INVALID),
        ("null", 0, INTEGER, WRONG),
        ("NaN", 1, NUMBER, INVALID),
        ("1e999", 1, NUMBER, INVALID),
        ("", 1, NUMBER, INVALID),
        ("[" * 100_000, 1, NUMBER, INVALID),
        ('{"a": 2, "a": 1}', {"a": 1}, {}, INVALID),
        ("{}", {"a": None}, {}, WRONG),
        ("Here it is:\n```json\n92\n```", 92, NUMBER, MATCH),
        ("```\n91\n```\nor\n```\n92\n```", 92, NUMBER, INVALID),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_answer_is_judged_by_schema_then_value(text, expected, schema, verdict):
    assert status(text, expected, schema) == verdict


def test_order_counts_unless_that_array_is_declared_free():
    expected = {"rows": [{"tags": ["a", "b"]}, {"tags": ["c"]}]}
    inner = '{"rows": [{"tags": ["b", "a"]}, {"tags": ["c"]}]}'
    outer = '{"rows": [{"tags": ["c"]}, {"tags": ["a", "b"]}]}'
    assert status(inner, expected) == WRONG
    assert status(inner, expected, unordered=["$.rows[].tags"]) == MATCH
    assert status(outer, expected, unordered=["$.rows[].tags"]) == WRONG
    assert status(outer, expected, unordered=["$.rows"]) == MATCH
    assert status("[1, 1, 2]", [1, 2, 2], unordered=["$"]) == WRONG


@given(st.lists(st.tuples(st.integers(8, 11), st.sampled_from("ab")), max_size=6), st.randoms())
def test_a_free_array_matches_in_any_order_within_the_tolerance(rows, random):
    answer = [[number + random.uniform(-9e-7, 9e-7), name] for number, name in rows]
    random.shuffle(answer)
    assert (
        status(json.dumps(answer), [[float(n), name] for n, name in rows], unordered=["$"]) == MATCH
    )
