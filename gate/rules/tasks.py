"""A task from a person's list. Like a finding it has its own maker, review and commit, and it rides the train."""

from dataclasses import dataclass, field

from gate.plan import ListedTask
from gate.rules.backlog import Item


@dataclass
class TaskState:
    id: str
    asked: ListedTask
    notes: list[str] = field(default_factory=list)  # a person's answers
    is_done: bool = False
    commit: str | None = None  # None until it is done, and where no file had to change
    review: str = ""  # the verifier's reason for passing it
    dismissed: bool = False  # a person took it off the list

    def new_item(self) -> Item:
        return Item(self.id, "listed-task")
