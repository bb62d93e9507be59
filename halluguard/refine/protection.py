"""Hide what must never change. Hidden text keeps its length, so offsets stay those of the original."""

import re
from collections.abc import Iterable, Iterator

from rapidfuzz.distance import OSA

HIDDEN = "\0"
Span = tuple[int, int]

# What is opened and never closed runs to the end, which also keeps every search linear.
_BLOCK = re.compile(
    r"""(?P<fence>`{3,}|~{3,}|"{3}|'{3}|\$\$).*?(?:(?P=fence)|\Z)|<!--.*?(?:-->|\Z)""",
    re.DOTALL,
)
_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]{0,40})(?:\s[^<>]{0,300})?>")
_INLINE = re.compile(
    r"""
      (?P<ticks>`+).*?(?:(?P=ticks)|\Z)
    | (?<!\d)".*?(?:"|\Z) | [“„].*?(?:[”“]|\Z) | «.*?(?:»|\Z) | 「.*?(?:」|\Z)
    | (?<!\w)['‘](?=\S).*?['’](?!\w)
    | \{.*\} | \[.*?\](?:\([^)]*\))? | <[^\s<>][^<>]*>     # template fields, data, links, tags
    | \$[^\s\d$][^$\n]*\$ | \\\(.*?\\\)                    # mathematics
    | (?<=[\w%$])\(.*?(?:\)|$)                             # a call's arguments
    | (?:\b[A-Za-z]:\\|(?<!\S)[~.]*/)[^\n,;?]*[\\/]\S*     # a path, which may hold spaces
    """,
    re.DOTALL | re.VERBOSE,
)
_COMMANDS = "git pip pip3 npm npx yarn apt apt-get conda brew cargo docker kubectl sudo cd ssh import"
_NAMED = re.compile(
    rf"""
      \d\ +(?:[a-z]{{1,5}}|(?:pico|nano|micro|milli|centi|deci|kilo|mega|giga|tera)[a-z]+)\b   # a unit
    | (?<![\w-])(?:{"|".join(_COMMANDS.split())})(?:\ +(?:install|add|run|get))?\ +[\w-]+
    | (?<!\S)--?[a-z][\w-]*\ +[\w-]+                                                     # an option's value
    | \w+\ *(?:[-+*/<>!=:]?=|->|=>|[+*<>|]\ )\ *\w+                                      # operands
    | \b(?:the\ (?:word|term)|variable|column|rename|named|called|username|password)
      \ +(?:is\ +)?\w+
    | \b(?:define|meaning\ of)\ +\w{{1,7}}\b                   # a long word is seldom near another by chance
    | (?<=does\ )\w+(?=\ (?:mean|stand\ for)\b)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_ALTERNATIVES = re.compile(r"\b(\w{3,})(?=,? (?:or|vs\.?|versus) (\w{3,}))")


def hide(text: str, spans: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            parts += [text[done:start], HIDDEN * (end - start)]
            done = end
    return "".join([*parts, text[done:]])


def hide_blocks(text: str) -> str:
    """Hide fenced code, triple-quoted text and whatever stands between a tag and its closing tag."""
    text = hide(text, (match.span() for match in _BLOCK.finditer(text)))
    return hide(text, _elements(text))


def hide_quoted(text: str) -> str:
    """Hide quotations, inline code, brackets and paths."""
    return hide(text, (match.span() for match in _INLINE.finditer(text)))


def named_spans(text: str) -> list[Span]:
    """Find words that are named rather than used: units, commands, identifiers, words asked about."""
    compared = (pair for pair in _ALTERNATIVES.finditer(text) if OSA.distance(pair[1], pair[2]) <= 2)
    return [match.span() for match in _NAMED.finditer(text)] + [
        (pair.start(), pair.end(2)) for pair in compared
    ]


def _elements(text: str) -> Iterator[Span]:
    opened: dict[str, list[int]] = {}
    for tag in _TAG.finditer(text):
        starts = opened.setdefault(tag[2].lower(), [])
        if not tag[1]:
            starts.append(tag.start())
        elif starts:
            yield starts.pop(), tag.end()
