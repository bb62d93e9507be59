import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from halluguard.guard.dialects import ChatCompletions
from halluguard.guard.options import CallOptions
from tests.guard.fakes import BREAKS_DETECTOR, WRONG, ScriptedModel, fake_guard


@pytest.fixture
def exporter(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return exporter


async def test_spans_are_children_of_the_callers_and_hold_no_text(exporter):
    request = {"messages": [{"role": "user", "content": "How lnog is the Orla bridge?"}]}
    with trace.get_tracer("application").start_as_current_span("request") as parent:
        call = fake_guard().begin(ChatCompletions(), request, CallOptions())
        await call.aprepare()
        await call.afinish({"choices": [{"message": {"content": WRONG}}]}, send=None)
    refine, check, _ = exporter.get_finished_spans()
    assert (refine.name, check.name) == ("halluguard.refine", "halluguard.check")
    assert refine.parent.span_id == check.parent.span_id == parent.context.span_id
    assert dict(refine.attributes) == {"halluguard.stage": 2, "halluguard.edits": 0}
    assert dict(check.attributes) == {
        "halluguard.verdict": "flagged",
        "halluguard.risk": 0.9,
        "halluguard.claims": 1,
    }


def test_a_failure_is_recorded_by_its_type_alone(exporter):
    fake_guard().ask(ScriptedModel(BREAKS_DETECTOR), "Will it explode?")
    spans = exporter.get_finished_spans()
    assert [(span.attributes["error.type"], span.status.is_ok) for span in spans] == [
        ("RuntimeError", False)
    ] * 2
    assert not any(word in span.to_json() for span in spans for word in ("crash", "explode"))
