"""What every section measures with."""

import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks.interfaces.chat import Chat
from benchmarks.interfaces.features import FEATURES
from benchmarks.interfaces.interfaces import INTERFACES
from benchmarks.interfaces.texts import Case, Texts


def cpu_time() -> float:
    """Includes the mock chat model's, and that of child processes which have ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@dataclass
class Bench:
    texts: Texts
    chat: Chat
    clock: Callable[[], float]
    rows: int
    chat_calls: int = 0
    """Those of the last call that was timed."""

    def prepared(self, feature: str, interface: str, case: Case) -> Callable[[], None]:
        """Return a call to make once, on evidence that no earlier call has seen."""
        call, shape = FEATURES[feature]
        self.chat.answer_as_in(case := shape(case.unseen()))
        return partial(call, INTERFACES[interface], case)

    def seconds(self, call: Callable[[], object]) -> float | None:
        """None where the interface lacks the feature."""
        began = self.clock()
        try:
            call()
        except NotImplementedError:
            return None
        self.chat_calls = len(self.chat.requests)
        return self.clock() - began

    def time(self, feature: str, interface: str, case: Case) -> float | None:
        return self.seconds(self.prepared(feature, interface, case))
