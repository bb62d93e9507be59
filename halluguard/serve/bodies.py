"""What the service reads and writes. The docstrings here are its OpenAPI descriptions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import JSONResponse

from halluguard import results
from halluguard.serve.wire import to_json


class _Arguments(BaseModel):
    # A misspelt `context` must not turn into a check without evidence.
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class RefineArguments(_Arguments):
    text: str = Field(examples=["whcih plannet is closest to the sun"])
    """The prompt to repair."""
    history: list[dict[str, Any]] | None = None
    """The messages before it, each with a role and content."""


class CheckArguments(_Arguments):
    answer: str = Field(examples=["It is 940 m long."])
    """The text to check. Markdown is understood."""
    question: str | None = None
    """What it answers. It gives the claims their sense and is never evidence."""
    context: str | list[Any] | dict[str, Any] | None = Field(
        None, examples=["The Orla bridge is 410 m long."]
    )
    """Text, passages or JSON data that is the whole truth: an unsupported claim is wrong."""
    samples: list[str] | None = None
    """Other answers of the same model, for claims that have no document."""
    sources: list[str] | None = None
    """Passages that are part of the truth: a claim that they never touch is judged without them."""
    timeout: float | None = Field(None, ge=0, allow_inf_nan=False)
    """Seconds after which no more claims are read. The rest are unchecked."""


@dataclass(frozen=True)
class Refinement(results.Refinement):
    """A prompt before and after repair. Send `prompt` to the chat model: the text, then any descriptions."""

    prompt: str = ""


class Problem(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    loc: list[str | int]
    """The field at fault, such as ["body", "answer"]. Empty where no field is."""
    msg: str
    """What is wrong."""


class Refusal(BaseModel):
    """The body of every error."""

    detail: list[Problem]


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return to_json(content)


def refusal(
    status: int, message: str, place: Sequence[str | int] = (), headers: Mapping[str, str] | None = None
) -> Json:
    return Json({"detail": [{"loc": place, "msg": message}]}, status, headers)


def too_large(limit: int) -> Json:
    return refusal(413, f"The body is over the service's limit of {limit:,} bytes: send less.", ["body"])
