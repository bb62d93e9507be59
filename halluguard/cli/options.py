"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Prompt = Annotated[str | None, Argument(metavar="TEXT", help="The prompt, or - to read standard input.")]
InputFile = Annotated[
    Path | None, Option("--input", metavar="FILE", help="Take rows from a CSV, TSV, JSON or JSON Lines file.")
]
ContextFiles = Annotated[
    list[Path] | None,
    Option("--context", metavar="FILE", help="A text file that the answer must agree with. Repeat for more."),
]
Glossary = Annotated[
    Path | None, Option(metavar="FILE", help="Your terms: a JSON object, or rows with term and description.")
]
Probe = Annotated[
    str | None,
    Option(metavar="DIR|ID", help="A folder that fit or calibrate wrote, or its Hugging Face id[@revision]."),
]
Device = Annotated[
    str | None, Option(metavar="NAME", help="cpu, cuda, cuda:N or mps. Default: the best at hand.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a row, and nothing else.")]
