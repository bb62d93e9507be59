"""What the trainer learns from."""

from typing import NamedTuple

from halluguard.refine.tasks import Task, ask, reflection


class Example(NamedTuple):
    task: Task
    text: str
    target: str
    context: str = ""
    sufficient: bool = True
    concise: bool = True
    """A description that is not both is shown so that the adapter learns to judge it, not to write it."""

    def given_and_wanted(self) -> tuple[str, str]:
        given, target = ask(self.task, self.text, self.context), f" {' '.join(self.target.split())}"
        if self.task != Task.DESCRIBE:
            return given, f"{target}\n"
        verdict = reflection(sufficient=self.sufficient, concise=self.concise) + "\n"
        return (given, target + verdict) if self.sufficient and self.concise else (given + target, verdict)
