"""Markdown's syntax: our dialect, and writing translated text so that it stays text."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

import pyromark
from pyromark import Options

from nmt_serving.formats.document import Splice
from nmt_serving.formats.inline import Kind, Token, spellings, written

OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
)
EMPHASIS_TAGS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
# A line must not come to start with what would open a list, a quote or a heading.
GAP = re.compile(r"""(?<=[^\s\\]) (?=[^\W\d_]|\d+[^\d.)]|[¿¡("'“«]|<g|\{x)""")
_BLOCK_START = re.compile(r"\d+(?=[.)](?: |$))|(?=[-+*](?: |$)|#+(?: |$)|>|=+$|-+$)")
_SPECIAL = "\\`*_[]<&~|$"


def unpacked(event: Any) -> tuple[str, Any]:
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def write(splice: Splice, labels: Mapping[int, str], old: list[Token], new: list[Token]) -> str:
    """`labels` holds, by their ends, the links whose text is also their key."""
    # What the source left bare, such as snake_case or [1], means something to some renderer.
    bare = "".join(token.text for token in old if token.end - token.start == len(token.text))
    table = {ord(mark): f"\\{mark}" for mark in _SPECIAL if mark not in bare}
    table |= {
        code: spelling
        for code, spelling in spellings(old, splice.text).items()
        if spelling[0] == "&" or chr(code) in _SPECIAL + "{}>"
    }
    pieces = written(new, splice, lambda text: text.translate(table))
    opened = []
    for at, token in enumerate(new):
        starts_line = at == 0 or new[at - 1].kind is Kind.BREAK
        if token.start < 0 and starts_line and (found := _BLOCK_START.match(pieces[at])):
            pieces[at] = f"{found[0]}\\{pieces[at][found.end() :]}"
        elif token.kind is Kind.OPEN and pieces[at] in ("[", "!["):
            opened.append(at)
            if at and pieces[at - 1].endswith("!") and new[at - 1].start < 0:
                pieces[at - 1] = pieces[at - 1][:-1] + "\\!"
        elif token.kind is Kind.CLOSE and pieces[at].startswith("]") and opened:
            label = labels.get(token.end)
            if label is not None and "".join(pieces[opened[-1] + 1 : at]) != label:
                pieces[at] = f"][{label}]"
            opened.pop()
    return _with_working_emphasis(new, pieces)


def _with_working_emphasis(tokens: list[Token], pieces: list[str]) -> str:
    """Asterisks between punctuation and a letter are no emphasis, so there it takes HTML tags."""
    marks = [at for at, token in enumerate(tokens) if token.key in EMPHASIS_TAGS]
    depths = [*itertools.accumulate(1 if tokens[at].kind is Kind.OPEN else -1 for at in marks)]
    if marks and depths[-1] == min(depths) == 0:  # else a block's tag has divided a pair
        # Breaks and code cannot be parsed apart from their block, so stand-ins take their place.
        stand_ins = {Kind.LINE: " ", Kind.BREAK: " ", Kind.OBJECT: "()", Kind.WORD: "()"}
        line = "".join(
            stand_ins.get(t.kind, piece) for t, piece in zip(tokens, pieces, strict=True)
        )
        events = map(unpacked, pyromark.events(f"a {line}", options=OPTIONS))
        found = [name for kind, name in events if kind == "End" and str(name) in EMPHASIS_TAGS]
        if found != [tokens[at].key for at in marks if tokens[at].kind is Kind.CLOSE]:
            for at in marks:
                slash = "/" if tokens[at].kind is Kind.CLOSE else ""
                pieces[at] = f"<{slash}{EMPHASIS_TAGS[tokens[at].key]}>"
    return "".join(pieces)
