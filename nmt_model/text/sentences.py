"""Cutting rows into sentences and the layout between them."""

import tensorflow as tf

from nmt_model.text import strings
from nmt_model.text.language_data import UNSPACED, word_list
from nmt_model.text.markers import BLOCK_TAG, CLOSING_TAG, DECORATION, HOLD, OPENING_TAG, WORD
from nmt_model.text.strings import CUT, Pieces, literal
from nmt_model.text.typography import SPACE

STOPS = ".!?…‽؟۔।॥։።"
WIDE_STOPS = "。！？．｡"
_CLOSER = rf"(?:[\"'’”“»«)\]*_」』）{CLOSING_TAG}]|\[\d\d?\])"
_WIDE_CLOSER = rf"[’”)」』）】》{CLOSING_TAG}]"
_BLANK = r"[ \t\p{Zs}]"
_GAP = rf"[{SPACE}\x{{FEFF}}{BLOCK_TAG}{DECORATION}]"
_BREAK = rf"^|$|[\t-\r\x{{85}}\x{{2028}}\x{{2029}}{BLOCK_TAG}]|(?m:(?:^| )\|(?: |$))"
_LIST_MARKER = (
    r"[-*+>#|•·–—]+|\[[ xX]\]"
    rf"|(?:\d{{1,2}}|{WORD})(?:\.\d{{1,2}})*[.)]|\(?(?:[a-zA-Z]|[ivx]+|\d+)\)|(?:[a-zA-Z]|[ivx]+|[IVX]+)\."
)
_LIST_ITEM = rf"{OPENING_TAG}*(?:{_LIST_MARKER}){HOLD}*{_BLANK}{_GAP}*"
_LAYOUT = rf"{_GAP}*(?:{_BREAK}){_GAP}*(?:{_LIST_ITEM})*"
_BOUNDARY = (
    rf"([{STOPS}]{_CLOSER}*)({_LAYOUT}|{_GAP}+)|([{WIDE_STOPS}]+{_WIDE_CLOSER}*)({_LAYOUT}|{_GAP}*)"
    rf"|({_LAYOUT})|([{STOPS}]{_CLOSER}*{CLOSING_TAG}|[!?])({OPENING_TAG}|[{UNSPACED}])"
)
_NO_VOWEL = "[b-df-hj-np-tv-xz]{1,5}"  # kg, pkt
_WORD_EDGE = r"(?:^|[^\pL\pN'’])"


class SentenceSplitter:
    def __init__(self, language: str) -> None:
        kinds = ("always", "before_numbers", "before_small", "before_ordinals", "after_ordinals")
        always, before_numbers, before_small, before_ordinals, after_ordinals = (
            strings.one_of(word_list(language, kind)) for kind in kinds
        )
        self._ordinal = None
        if word_list(language, "before_ordinals"):
            number = rf"(?:\d|{WORD})\."
            self._ordinal = (
                rf"(\b(?i:{before_ordinals}) \d?{number})"
                rf"|({number})( (?:{after_ordinals}|\p{{Ll}}))"
            )
        initial = rf"[^\P{{Lu}}{literal(word_list(language, 'words'))}]"
        self._abbreviation = rf"{_WORD_EDGE}(?:(?i:{always})|(?:\p{{Lu}}\.)+\p{{Lu}}|{initial})\."
        self._goes_on = (
            rf"({_WORD_EDGE}(?i:{before_numbers})\.)({_BLANK}+[\d{WORD}])"
            rf"|(\.\.|…|\.\pL\.|[{STOPS}]{_CLOSER}+|{_WORD_EDGE}(?i:{before_small}|{_NO_VOWEL})\.)"
            rf"({_BLANK}+\p{{Ll}})"
        )

    def __call__(self, masked: tf.Tensor) -> Pieces:
        """Sentences alternate with layout."""
        replace = tf.strings.regex_replace
        held = replace(masked, self._abbreviation, rf"\0{HOLD}")
        held = replace(held, self._goes_on, rf"\1\3{HOLD}\2\4")
        if self._ordinal:
            held = replace(held, self._ordinal, rf"\1\2{HOLD}\3")
        cuts = rb"\1\3\6" + CUT + rb"\2\4\5" + CUT + rb"\7"
        pieces = strings.split(replace(held, _BOUNDARY, cuts))
        return pieces._replace(values=replace(pieces.values, HOLD, ""))
