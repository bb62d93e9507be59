"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from halluguard.lm import names

Prompt = Annotated[str | None, Argument(metavar="TEXT", help="The prompt, or - to read standard input.")]
InputFile = Annotated[
    Path | None, Option("--input", metavar="FILE", help="Take rows from a CSV, TSV, JSON or JSON Lines file.")
]
ContextFiles = Annotated[
    list[Path] | None,
    Option("--context", metavar="FILE", help="A text file that the answer must agree with. Repeat for more."),
]
ChatModel = Annotated[
    str | None, Option(metavar="NAME", help="A LiteLLM model name. Default: a local model, with no key.")
]
Adapters = Annotated[Path | None, Option(metavar="DIR", help="A folder that train wrote.")]
Rewriting = Annotated[
    Literal["off", "safe", "bold"], Option(help="Which fragments and follow-ups are rewritten.")
]
Generate = Annotated[
    bool, Option("--generate", help="Also describe acronyms with the model, vetted by the detector.")
]
Glossary = Annotated[
    Path | None, Option(metavar="FILE", help="Your terms: a JSON object, or rows with term and description.")
]
Probe = Annotated[
    str | None,
    Option(metavar="DIR|ID", help="A folder that fit or calibrate wrote, or its Hugging Face id[@revision]."),
]
FalseAlarms = Annotated[float, Option(metavar="RATE", help="Share of right answers that may be flagged.")]
Misses = Annotated[float, Option(metavar="RATE", help="Share of wrong answers that may pass.")]
Precision = Annotated[names.Precision | None, Option(help="Default: what is fast on the device.")]
Workers = Annotated[
    int | None,
    Option(metavar="N", min=1, help="Spread the rows over N Ray workers, each with its own models."),
]
Device = Annotated[
    str | None, Option(metavar="NAME", help="cpu, cuda, cuda:N or mps. Default: the best at hand.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a row, and nothing else.")]
