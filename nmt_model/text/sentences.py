"""Cutting rows into sentences and the layout between them."""

import tomllib
from importlib import resources

import tensorflow as tf

from nmt_model.text import strings
from nmt_model.text.markers import BLOCK_TAG, CLOSING_TAG, DECORATION, HOLD, WORD
from nmt_model.text.strings import CUT, Pieces, literal
from nmt_model.text.typography import SPACE

STOPS = ".!?…‽؟।։።"
WIDE_STOPS = "。！？"
_CLOSER = rf"[\"'’”»)\]*」』）{CLOSING_TAG}]"
_BLANK = r"[ \t\p{Zs}]"
_GAP = rf"[{SPACE}\x{{FEFF}}{BLOCK_TAG}{DECORATION}]"
_BREAK = rf"^|$|[\t-\r\x{{85}}\x{{2028}}\x{{2029}}{BLOCK_TAG}]|(?m:(?:^| )\|(?: |$))"
_LIST_MARKER = (
    r"[-*+>#|•·–—]+|\[[ xX]\]"
    rf"|(?:\d{{1,2}}|{WORD})(?:\.\d{{1,2}})*[.)]|\(?(?:[a-zA-Z]|[ivx]+|\d+)\)|(?:[a-z]|[ivx]+)\."
)
_LAYOUT = rf"{_GAP}*(?:{_BREAK}){_GAP}*(?:(?:{_LIST_MARKER}){HOLD}*{_BLANK}{_GAP}*)*"
_BOUNDARY = (
    rf"([{STOPS}]{_CLOSER}*)({_LAYOUT}|{_GAP}+)|([{WIDE_STOPS}]+{_CLOSER}*)({_LAYOUT}|{_GAP}*)"
    rf"|({_LAYOUT})"
)
# In a sentence that has a capital, a small letter after a full stop shows an abbreviation.
_UNLISTED = rf"(\p{{Lu}}(?:[^{STOPS}\t-\r]|\.{HOLD})*\.)({_BLANK}+\p{{Ll}})"
_WORD_EDGE = r"(?:^|[^\pL\pN'’])"


class SentenceSplitter:
    def __init__(self, language: str) -> None:
        text = resources.files(__package__).joinpath("abbreviations.toml").read_text("utf-8")
        lists = tomllib.loads(text)
        own = lists.get(language.lower().replace("_", "-").partition("-")[0], {})
        always, before_numbers = (
            "|".join(map(literal, lists["any"][kind] + own.get(kind, [])))
            for kind in ("always", "before_numbers")
        )
        initial = rf"[^\P{{Lu}}{literal(own.get('words', []))}]"
        self._abbreviation = rf"{_WORD_EDGE}(?:(?i:{always})|(?:\p{{Lu}}\.)+\p{{Lu}}|{initial})\."
        self._goes_on = (
            rf"({_WORD_EDGE}(?i:{before_numbers})\.)({_BLANK}+[\d{WORD}])"
            rf"|(\.\.|…|\.\pL\.|[{STOPS}]{_CLOSER}+)({_BLANK}+\p{{Ll}})"
        )

    def __call__(self, masked: tf.Tensor) -> Pieces:
        """Sentences alternate with layout."""
        replace = tf.strings.regex_replace
        held = replace(masked, self._abbreviation, rf"\0{HOLD}")
        held = replace(held, self._goes_on, rf"\1\3{HOLD}\2\4")
        for _ in range(2):  # a pass finds one in each sentence
            held = replace(held, _UNLISTED, rf"\1{HOLD}\2")
        pieces = strings.split(replace(held, _BOUNDARY, rb"\1\3" + CUT + rb"\2\4\5" + CUT))
        return pieces._replace(values=replace(pieces.values, HOLD, ""))
