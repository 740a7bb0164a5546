"""What counts as a protected span: text that is copied byte for byte, never translated.

Repeats that could run far without ending in a match are bounded, to keep a search linear.
"""

from nmt_model.text.strings import literal
from nmt_model.text.typography import SPACE, readable_characters

_URL_BODY = rf"[^{SPACE}<>\"`“”«»()\[\]]"
_URL_END = rf"[^{SPACE}<>\"`“”«»()\[\].,;:!?'’…*]"
_URL_TAIL = rf"(?:{_URL_BODY}*(?:{_URL_END}|\({_URL_BODY}*\)|\[{_URL_BODY}*\]))+"
_COMMON_DOMAINS = "com|org|net|edu|gov|int|io|dev|app|info|ai|co|uk|es|de|fr|eu|mx|ar|ly"
_URL = (
    rf"\b(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:){_URL_TAIL}"
    rf"|\b(?:[a-zA-Z0-9-]{{1,40}}\.){{1,4}}(?:{_COMMON_DOMAINS})\b(?:[/?:]{_URL_TAIL}|/)?"
)
_ADDRESS_PART = r"[\w\x{C0}-\x{24F}-]"
_EMAIL = (
    rf"[\w\x{{C0}}-\x{{24F}}][\w\x{{C0}}-\x{{24F}}.%+'-]{{0,63}}"
    rf"@{_ADDRESS_PART}+(?:\.{_ADDRESS_PART}+)*"
)
_HANDLE = rf"@{_ADDRESS_PART}+(?:[.@]{_ADDRESS_PART}+)*|\B#[a-zA-Z]{_ADDRESS_PART}*"
_CODE = (
    r"(?s:```.*?```)|``[^\n]+?``|`[^`\n]+`"
    r"|(?is:<(?:code|pre|kbd|script|style)\b[^<>]*>[^<]*</(?:code|pre|kbd|script|style)>)"
)
_FILE_NAME = r"\b[\w-]{1,64}\.(?:txt|pdf|docx?|xlsx?|csv|json|xml|html?|png|jpe?g|zip|py|js|md)\b"
_IDENTIFIER = r"\b[a-zA-Z][a-zA-Z0-9]{0,40}(?:_[a-zA-Z0-9]+)+"

_PRINTF_FORMAT = r"[-+#0]?(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|[zjtL])?[sdifFeEgGxXoucpr@]"
_FIELD = (
    rf"%(?:\d+\$|\(\w+\))?{_PRINTF_FORMAT}|%%|%\d\b"
    r"|\{\{\{[^{}\n]*\}\}\}|[$%#]?\{(?:[^{}\n]|\{[^{}\n]*\})*\}|\$[a-zA-Z_]\w*"
)
TAG = (
    r"""</?[a-zA-Z][\w:.-]*(?:\s(?:[^<>"']|"[^"]*"|'[^']*')*)?/?>"""
    r"|<!--(?:[^<]|<[^!])*?-->|<[!?][a-zA-Z][^<>]*>|</?\d+/?>"
)
_EMPHASIS = r"\*{2,3}|~~"
_ENTITY = r"&(?:[a-zA-Z][a-zA-Z0-9]{1,31}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"

# Markup and addresses. No glossary term is looked for inside one of these.
OPAQUE = "|".join(
    [_CODE, TAG, _EMAIL, _URL, _HANDLE, _FIELD, _ENTITY, _EMPHASIS, _FILE_NAME, _IDENTIFIER]
)
# Tags must stay nested, and fields with no name or number are filled in from left to right.
ORDERED = rf"{TAG}|{_EMPHASIS}|%{_PRINTF_FORMAT}|\{{(?:[:!].*)?\}}"

NUMBER = r"\d(?:[.,:/-]?\d){2,}"
_CASED = r"[\p{Lu}\p{Ll}\pM]"
_LONGEST_WORD = 64


def span_pattern(alphabet: frozenset[str]) -> str:
    """Markup, addresses, numbers, and words and symbols from outside the model's alphabet."""
    known = literal(sorted(readable_characters(alphabet)))
    word = rf"(?:{_CASED}*[^\PL{known}])+[\p{{Lu}}\p{{Ll}}\pM\x{{200C}}\x{{200D}}]*"
    symbol = rf"[^\pL{SPACE}{known}]|[^\pL{SPACE}][\x{{FE0F}}\x{{20E3}}]"
    # A foreign phrase stays whole and in its order, with its own punctuation.
    foreign = rf"(?:{word})+(?:[^\PP\x00-\x{{2FFF}}]+(?:{word})*| (?:{word})+)*"
    not_a_word = rf"[a-zA-Z]{{{_LONGEST_WORD},}}"
    return rf"{OPAQUE}|{NUMBER}|(?:{symbol})+|{foreign}|{not_a_word}"
