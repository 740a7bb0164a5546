"""SubRip and WebVTT. In both, a cue is a line of times and the lines of text below it."""

import html
import re
from collections.abc import Callable, Iterator

from nmt_serving.formats.document import Document, Splice
from nmt_serving.formats.inline import Kind, Token, spellings, translate_in_place, written

_TIME = r"(?:\d+:)?\d+:\d+(?:[.,:]\d+)?"
_TIMES = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s|$)")
_BROKEN_TIMES = re.compile(r"\d[\d:., ]*-->")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|$)")
_NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
_TAG = r"</?[a-zA-Z][^<>\r\n]*>"
# A dash, >> or a voice tag gives a line to another speaker.
_SPEAKER = rf"(?:{_TAG}|\{{\\[^{{}}]*\}})*(?:[-–—][ \t]*|&gt;&gt; ?|>> ?)|(?=<v[ .])"
_PIECES = re.compile(
    rf"(?P<BREAK>(?:\A|(?<![ \t])[ \t]*[\r\n]+[ \t]*)(?:{_SPEAKER}))"
    r"|(?P<LINE>(?<![ \t])[ \t]*[\r\n]+[ \t]*)"
    r"|(?P<CLOSE></(?P<closed>[a-zA-Z]+)[^<>\r\n]*>)|(?P<OPEN><(?P<opened>[a-zA-Z]+)[^<>\r\n]*>)"
    rf"|(?P<MARK><{_TIME}>|\{{\\[^{{}}]*\}})|(?P<TEXT>&#?\w{{1,32}};)"
)
# Scripts that are written without spaces may be broken between two letters.
_UNSPACED = "[\u3040-\u30ff\u4e00-\u9fff]"
_GAP = re.compile(rf"(?<=\S) (?=[^\s\-–—])|(?<={_UNSPACED}|[、。，])(?={_UNSPACED})")


def read_srt(document: Document) -> Callable[[], bytes]:
    return _read(document, {})


def read_vtt(document: Document) -> Callable[[], bytes]:
    if not document.text.lstrip().startswith("WEBVTT"):
        raise document.error("not valid WebVTT: it does not begin with WEBVTT", 1)
    return _read(document, {ord("&"): "&amp;", ord("<"): "&lt;"})


def _read(document: Document, escapes: dict[int, str]) -> Callable[[], bytes]:
    splice = Splice(document.text)

    def translate(tokens: list[Token]) -> None:
        def write(new: list[Token]) -> str:
            table = escapes | spellings(tokens, splice.text)
            text = "".join(written(new, splice, lambda text: text.translate(table)))
            return text.replace("-->", "--&gt;") if escapes else text  # it would end a WebVTT cue

        translate_in_place(document, splice, tokens, write, _GAP)

    for start, end in _cue_texts(document, is_vtt=bool(escapes)):
        translate(_tokens(document.text[start:end], start))
    return lambda: document.encode(splice.render())


def _cue_texts(document: Document, is_vtt: bool) -> Iterator[tuple[int, int]]:
    lines = list(_LINE.finditer(document.text))
    is_times = [bool(_TIMES.match(line[1])) for line in lines] + [False]
    start = end = 0
    state, has_cue = "between", False
    for at, line in enumerate(lines):
        text = line[1].strip()
        # YouTube's WebVTT has lines of one space inside a cue.
        is_blank = not (line[1] if is_vtt and state == "cue" else text)
        is_name = is_times[at + 1] and (state != "cue" or text.isdecimal())
        if is_blank or is_times[at] or is_name:
            if start < end:
                yield start, end
            state, start, end = "cue" if is_times[at] else "between", line.end(), 0
            has_cue |= is_times[at]
        elif state == "note" or (is_vtt and state == "between" and _NOT_A_CUE.match(text)):
            state = "note"
        elif _BROKEN_TIMES.match(text) or (state == "between" and (is_vtt or not has_cue)):
            cause = "expected a cue's times, such as 00:01:02,000 --> 00:01:04,500"
            raise document.error(f"not valid {'WebVTT' if is_vtt else 'SubRip'}: {cause}", at + 1)
        else:  # players also show SubRip text that follows a stray blank line
            end = line.end(1)


def _tokens(cue: str, offset: int) -> list[Token]:
    tokens, done = [], 0
    for found in _PIECES.finditer(cue):
        start, end = offset + found.start(), offset + found.end()
        if done < found.start():
            tokens.append(Token(Kind.TEXT, offset + done, start, cue[done : found.start()]))
        kind, done = Kind[found.lastgroup or ""], found.end()
        text = html.unescape(found[0]) if kind is Kind.TEXT else ""
        tokens.append(
            Token(kind, start, end, text, (found["opened"] or found["closed"] or "").lower())
        )
    if done < len(cue):
        tokens.append(Token(Kind.TEXT, offset + done, offset + len(cue), cue[done:]))
    return _with_line_tags_joined(tokens, cue)


def _with_line_tags_joined(tokens: list[Token], cue: str) -> list[Token]:
    """Where every line is in italics of its own, the tags in between go with the line breaks."""
    shape = [Kind.OPEN, Kind.TEXT, Kind.CLOSE, Kind.LINE] * ((len(tokens) + 1) // 4)
    if len(tokens) < 7 or [token.kind for token in tokens] != shape[:-1]:
        return tokens
    if len(set(re.findall(_TAG, cue))) > 2:
        return tokens
    joined = tokens[:2]
    for at in range(2, len(tokens) - 1, 4):
        joined += Token(Kind.LINE, tokens[at].start, tokens[at + 2].end), tokens[at + 3]
    return [*joined, tokens[-1]]
