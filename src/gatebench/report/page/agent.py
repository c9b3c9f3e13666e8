"""The agent suite on the page: charts, a row for each pair, and both arms' transcripts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gatebench.agent.analysis import Attempt
from gatebench.report.agent import AgentView, NothingRan
from gatebench.report.agent_transcript import Transcript, read_transcript
from gatebench.report.page.intervals import Estimate, ratio_spec, share_spec
from gatebench.report.page.parts import Additions, address, chart, fragment
from gatebench.report.page.prose import Prose

MOST_PAIRS = 2000
# The characters of model and tool text that all transcripts share. Compressed, a few megabytes.
_TEXT_BUDGET = 12_000_000
_SHORTEST_EXCERPT, _LONGEST_EXCERPT = 200, 4000


@dataclass(frozen=True)
class Pair:
    """One pair in one round. An arm that did not run in it is absent."""

    id: str
    task: str
    round: int
    arms: dict[str, Attempt]

    @property
    def address(self) -> str:
        return address("trial", self.round, self.id)

    @property
    def statuses(self) -> list[str]:
        return [attempt.status for attempt in self.arms.values()]

    @property
    def solved(self) -> bool:
        return set(self.statuses) == {"success"}


def enrich(view: AgentView | NothingRan, details: Prose) -> Additions:
    if isinstance(view, NothingRan):
        return Additions(standing="notice")
    _add_charts(view, details)
    pairs = _chosen(view)
    details.add_section("Trials", 3).add(fragment("agent_trials", view=view, pairs=pairs))
    _link_examples(details, pairs)

    # A call has an output and may follow a message, and then there is the answer.
    texts = sum(2 * one.tool_calls + 1 for pair in pairs for one in pair.arms.values())
    room = min(max(_TEXT_BUDGET // max(texts, 1), _SHORTEST_EXCERPT), _LONGEST_EXCERPT)
    titles = {task.id: task.title for task in view.tasks}
    panels = {
        pair.address: fragment(
            "agent_pair",
            arms=view.arms,
            pair=pair,
            title=titles[pair.task],
            transcripts={arm: _transcript(attempt) for arm, attempt in pair.arms.items()},
            room=room,
        )
        for pair in pairs
    }
    return Additions(panels, standing="notice" if view.skipped or view.unresolved else "")


def _chosen(view: AgentView) -> list[Pair]:
    """Failures are the last to be left out. Pairs of a task stay together, and compress well."""
    pairs = [
        Pair(pair.pair_id, pair.task, next(iter(pair.arms.values())).round_number, pair.arms)
        for pair in view.pairs
    ]
    kept = sorted(pairs, key=lambda pair: pair.solved)[:MOST_PAIRS]
    tasks = [task.id for task in view.tasks]
    return sorted(kept, key=lambda pair: (tasks.index(pair.task), pair.id, pair.round))


def _transcript(attempt: Attempt) -> Transcript | None:
    try:
        return read_transcript(attempt)
    except (OSError, ValueError, KeyError, StopIteration):
        return None


def _link_examples(details: Prose, pairs: Sequence[Pair]) -> None:
    by_trial = {one.trial_id: pair for pair in pairs for one in pair.arms.values()}
    latest = {pair.id: pair for pair in pairs}
    for table in (table for section in details.sections for table in section.tables):
        for header, known in (("first case", by_trial), ("retried pair", latest)):
            for cell in (row.cells[header] for row in table.rows if header in row.cells):
                if pair := known.get(cell.text.partition(":")[0]):
                    cell.link(pair.address)


def _add_charts(view: AgentView, details: Prose) -> None:
    for heading, retried in (("Accuracy in the first round", False), ("After retries", True)):
        shares = _shares(view, retried=retried)
        for section in details.find(heading, 3) if shares else ():
            section.add(chart(heading, share_spec(shares)), position=1)
    for section in details.find("Time", 3):
        first, second = view.arms
        title = f"Time of {second} against {first}"
        reading = f"With 95% intervals. Right of the dashed line, {first} is faster."
        section.add(chart(title, ratio_spec(list(_ratios(view)), title, reading)), position=1)


def _shares(view: AgentView, *, retried: bool) -> list[Estimate]:
    return [
        Estimate(row=task.id, arm=arm, value=one.rate, low=one.interval.low, high=one.interval.high)
        for task in (*view.tasks, view.total)
        for arm, one in (task.after_retries if retried else task.first_round).items()
        if one.rate is not None and one.interval
    ]


def _ratios(view: AgentView) -> Iterator[Estimate]:
    for task in (*view.tasks, view.total):
        if task.ratio:
            low, high = task.ratio.interval or (None, None)
            yield Estimate(
                row=task.id, arm=view.arms[1], value=task.ratio.value, low=low, high=high
            )
