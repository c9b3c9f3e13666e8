"""Every task by its id."""

from collections.abc import Iterable

from gatebench.agent.tasks import basic, compliance, energy, triage
from gatebench.agent.tasks.base import Task
from gatebench.agent.tasks.own import own_task
from gatebench.agent.tasks.task_file import TaskFile

BUILT_IN = {task.id: task for task in (*basic.TASKS, triage.TASK, compliance.TASK, energy.TASK)}


def all_tasks(files: Iterable[TaskFile]) -> dict[str, Task]:
    return BUILT_IN | {entry.id: own_task(entry) for file in files for entry in file.tasks}
