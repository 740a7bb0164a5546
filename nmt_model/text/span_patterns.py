"""What counts as a protected span: text that is copied byte for byte, never translated.

Repeats that could run far without ending in a match are bounded, to keep a search linear.
"""

import functools
import itertools
import unicodedata

from nmt_model.text.strings import literal
from nmt_model.text.typography import SPACE, readable_characters

_URL_BODY = rf"[^{SPACE}<>\"`“”«»()\[\]]"
_URL_END = rf"[^{SPACE}<>\"`“”«»()\[\].,;:!?'’…*]"
_URL_TAIL = rf"(?:{_URL_BODY}*(?:{_URL_END}|\({_URL_BODY}*\)|\[{_URL_BODY}*\]))+"
# Of domains and of files. Two letters always count, since every country has its own.
_ENDINGS = (
    "com|org|net|edu|gov|int|dev|app|info|biz|xyz|[a-z]{2}|txt|pdf|docx?|xlsx?|pptx?|csv|tsv|json"
    "|xml|ya?ml|toml|ini|log|html?|css|png|jpe?g|gif|svg|mp[34]|zip|tar|exe|cpp|java|php|sql"
)
_HOST = r"\b(?:[\w-]{1,40}\.){1,4}"
_URL = (
    rf"\b(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:){_URL_TAIL}"
    rf"|(?:{_HOST}[a-z]{{2,12}}|\blocalhost|\b\d{{1,3}}(?:\.\d{{1,3}}){{3}})(?::\d+)?/{_URL_TAIL}"
    rf"|{_HOST}(?:{_ENDINGS})(?:\.[a-z]{{2,4}})*\b(?:[?:]{_URL_TAIL}|/)?"
)
_PATH = r"(?:\B(?:\.{1,2}|~)?/|\b[A-Z]:\\)[\w.-]{0,40}\w(?:[/\\][\w.-]*\w)*/?"
_ADDRESS_PART = r"[\w\x{C0}-\x{24F}-]"
_EMAIL = (
    rf"[\w\x{{C0}}-\x{{24F}}][\w\x{{C0}}-\x{{24F}}.%+'’-]{{0,63}}"
    rf"@{_ADDRESS_PART}+(?:\.{_ADDRESS_PART}+)*"
)
_HANDLE = rf"@{_ADDRESS_PART}+(?:[.@]{_ADDRESS_PART}+)*|\B#[a-zA-Z]{_ADDRESS_PART}*"
# An element that is never closed ends the search at the next one of its kind.
_CODE_ELEMENTS = "|".join(
    rf"<{name}\b[^<>]*>(?:[^<]|<[^{name[0]}]|<{name[0]}[^{name[1]}])*?</{name}>"
    for name in ("code", "pre", "kbd", "script", "style")
)
_CODE = rf"(?s:```.*?```|~~~.*?~~~)|``[^\n]+?``|`[^`\n]+`|(?i:{_CODE_ELEMENTS})"
FOOTNOTE = r"<sup>\[?\d+\]?</sup>"
ESCAPED_BREAK = r"(?:\\[nrt])+"
# snake_case, and codes that mix letters with digits
_IDENTIFIER = (
    r"\b[a-zA-Z][a-zA-Z0-9]{0,40}(?:_[a-zA-Z0-9]+)+"
    r"|\b\d{0,40}[a-zA-Z]{1,40}\d[a-zA-Z0-9]*(?:\.\d+)*|\b\d{1,3}[kKM]\b"
)

_PRINTF_FORMAT = r"[-+#0]?(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|[zjtL])?[sdifFeEgGxXoucpr@]"
_BRACES = functools.reduce(  # nested up to four deep, as in ICU messages
    lambda inner, _: rf"\{{(?:[^{{}}\n]|{inner})*\}}", range(3), r"\{[^{}\n]*\}"
)
_FIELD = (
    rf"%[A-Z_]{{2,40}}%|%(?:\d+\$|\(\w+\))?{_PRINTF_FORMAT}|%%|%\d\b"
    rf"|[$%#]?{_BRACES}|\$[a-zA-Z_]\w*|<%[^%]*%>"
)
TAG = (
    r"""</?[a-zA-Z][\w:.-]*(?:\s(?:[^<>"']|"[^"]*"|'[^']*')*)?/?>"""
    r"|<!--(?:[^<]|<[^!])*?-->|<[!?][a-zA-Z][^<>]*>|</?\d+/?>"
)
EMPHASIS = r"\*{2,3}|~~|__"
_ENTITY = r"&(?:[a-zA-Z][a-zA-Z0-9]{1,31}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"

# Markup and addresses. No glossary term is looked for inside one of these.
_MARKUP = "|".join([_CODE, FOOTNOTE, TAG, _FIELD, _ENTITY, EMPHASIS, ESCAPED_BREAK])
OPAQUE = "|".join([_MARKUP, _EMAIL, _URL, _PATH, _HANDLE, _IDENTIFIER])
# Tags must stay nested, and fields with no name or number are filled in from left to right.
ORDERED = rf"{TAG}|{EMPHASIS}|%{_PRINTF_FORMAT}|\{{(?:[:!].*)?\}}"

NUMBER = r"\d(?:[.,:/-]?\d){2,}"
_CASED = r"[\p{Lu}\p{Ll}\pM]"
_LONGEST_WORD = 64


def _unknown_accents(alphabet: frozenset[str]) -> list[str]:
    """Decomposed letters whose composed form is not in the alphabet."""
    bases: dict[str, set[str]] = {}
    for character in alphabet:
        for base, mark in itertools.pairwise(unicodedata.normalize("NFD", character)):
            bases.setdefault(mark, set()).add(base)
    known = [
        f"[^{SPACE}{literal(sorted(bases[mark]))}]{literal(mark)}"
        for mark in sorted(bases)
        if mark not in alphabet
    ]
    unseen = sorted({chr(code) for code in range(0x300, 0x370)} - bases.keys() - alphabet)
    return [*known, f"[^{SPACE}][{literal(unseen)}]"]


def span_pattern(alphabet: frozenset[str]) -> str:
    """Markup, addresses, numbers, and words and symbols from outside the model's alphabet."""
    known = literal(sorted(readable_characters(alphabet)))
    letter = "|".join([rf"[^\PL{known}]", *_unknown_accents(alphabet)])
    word = rf"(?:{_CASED}*(?:{letter}))+[\p{{Lu}}\p{{Ll}}\pM\x{{200C}}\x{{200D}}]*"
    symbol = rf"[^\pL{SPACE}{known}]|[^\pL{SPACE}][\x{{FE0F}}\x{{20E3}}]"
    # A foreign phrase stays whole and in its order, with its own punctuation.
    foreign = rf"(?:{word})+(?:[^\PP\x00-\x{{2FFF}}]+(?:{word})*| (?:{word})+)*"
    not_a_word = rf"[a-zA-Z]{{{_LONGEST_WORD},}}"
    return rf"{OPAQUE}|{NUMBER}|(?:{symbol})+|{foreign}|{not_a_word}"
