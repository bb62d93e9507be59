import json
from typing import ClassVar, NamedTuple

import pytest

from halluguard import Basis, Check, Claim, Verdict
from halluguard.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def objects(self) -> list[dict]:
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def complaint(self) -> str:
        """The one line of a run that failed."""
        assert self.status != 0
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def halluguard(capsys, tmp_path, monkeypatch):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments: str) -> Outcome:
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        return Outcome(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def detector(monkeypatch):
    class FakeDetector:
        """Flags what mentions Madrid, and records what it is given."""

        settings: ClassVar = {}
        rows: ClassVar = []
        failure = None

        def __init__(self, **options):
            FakeDetector.options = options

        def check(self, answer, **evidence):
            return self.check_many([{"answer": answer, **evidence}])[0]

        def check_many(self, rows):
            if self.failure:
                raise self.failure
            self.rows.extend(rows)
            return [self._judge(row["answer"]) for row in rows]

        def _judge(self, answer):
            if not answer:
                return Check(Verdict.UNCHECKED, None, "the answer is empty")
            verdict, risk = (Verdict.FLAGGED, 0.9) if "Madrid" in answer else (Verdict.PASSED, 0.1)
            return Check(
                verdict, risk, claims=(Claim(answer, 0, len(answer), risk, verdict, Basis.KNOWLEDGE),)
            )

    monkeypatch.setattr("halluguard.detect.Detector", FakeDetector, raising=False)
    return FakeDetector
