"""What counts as a protected span: text that is copied byte for byte, never translated.

A search starts anew after each match. So a repeat that could run far without ending in a match is
bounded, or stops where the next of its kind starts; that keeps the time linear.
"""

import functools

from nmt_model.text.typography import SPACE


def _up_to_next(start: str) -> str:
    """Any text that does not hold `start`, whose first character occurs in it only once."""
    first = start[0]
    begun = "|".join(start[:size] for size in range(1, len(start)))
    broken = "|".join(f"{start[:size]}[^{first}{start[size]}]" for size in range(1, len(start)))
    return f"(?:[^{first}]|(?:{begun})*(?:{broken}))*?(?:{begun})*?"


# Chinese, Japanese and Korean go on after an address with no space.
_NOT_URL = rf"{SPACE}<>\"`“”«»()\[\]\x{{2E80}}-\x{{D7FF}}\x{{FF00}}-\x{{FFEF}}"
_URL_BODY, _URL_END = f"[^{_NOT_URL}]", f"[^{_NOT_URL}.,;:!?'’…*]"
_URL_TITLE = r"(?:/wiki/|=)[\x{30A1}-\x{30FC}\x{3400}-\x{9FFF}\x{AC00}-\x{D7A3}]+"
_URL_TAIL = rf"(?:{_URL_BODY}*(?:{_URL_END}|\({_URL_BODY}*\)|\[{_URL_BODY}*\]))+"
_URL_TAIL = rf"(?:{_URL_BODY}*{_URL_TITLE}|{_URL_TAIL})"
# Of domains and of files. Two letters always count, since every country has its own.
_ENDINGS = (
    "com|org|net|edu|gov|int|dev|app|info|biz|xyz|[a-z]{2}|txt|pdf|docx?|xlsx?|pptx?|csv|tsv|json"
    "|xml|ya?ml|toml|ini|log|html?|css|png|jpe?g|gif|svg|mp[34]|zip|tar|exe|cpp|java|php|sql"
)
_HOST = r"\b(?:[\w-]{1,40}\.){1,4}"
_URL = (
    rf"\b(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:){_URL_TAIL}"
    rf"|(?:{_HOST}[a-z]{{2,12}}|\blocalhost|\b\d{{1,3}}(?:\.\d{{1,3}}){{3}})(?::\d+)?/{_URL_TAIL}"
    rf"|(?:\b(?:\w+(?:[.-]\w+){{0,2}}/){{1,5}})?{_HOST}(?:{_ENDINGS})(?:\.[a-z]{{2,4}})*\b(?:[?:#]{_URL_TAIL}|/)?"
)
_FOLDER = r"[\w.$&+-]+(?: [\w.()&+-]+){0,3}"
_WINDOWS_PATH = (
    rf"(?:\b[A-Z]:|%\w+%|\B\\)\\(?:{_FOLDER}\\)*"
    r"(?:[\w-]+ [\w-]+\.[a-z]{2,4}\b|Program Files|[\w.*-]*\w)?"
)
_PATH = rf"{_WINDOWS_PATH}|\B(?:\.{{1,2}}|~)?/[\w.-]{{0,40}}\w(?:[/\\][\w.-]*\w)*/?"
_ADDRESS_PART = r"[\w\x{C0}-\x{24F}-]"
_EMAIL = (
    rf"[\w\x{{C0}}-\x{{24F}}][\w\x{{C0}}-\x{{24F}}.%+'’-]{{0,63}}"
    rf"@{_ADDRESS_PART}+(?:\.{_ADDRESS_PART}+)*"
)
_HANDLE = rf"@{_ADDRESS_PART}+(?:[.@]{_ADDRESS_PART}+)*|\B#[a-zA-Z]{_ADDRESS_PART}*"
_ADDRESS = f"{_EMAIL}|{_URL}|{_PATH}"

# In "the <code> tag" and "<pre>, <kbd> and" the tag is only mentioned.
MENTION = r"<(?:code|pre|kbd|script|style)>(?:[,.] | (?:tag|element|block|and|or|is|to)s?\b)"
_CODE_ELEMENTS = "|".join(
    rf"<{name}\b[^<>]*>{_up_to_next('<' + name)}</{name}>"
    for name in ("code", "pre", "kbd", "script", "style")
)
_FENCES = "|".join(f"{mark * size}.*?{mark * size}" for mark in "`~" for size in (4, 3))
CODE = rf"(?s:{_FENCES})|``[^\n]+?``|`[^`\n]+`|(?i:{_CODE_ELEMENTS})"
_TEX = r"(?:[^\\\n]|\\+[^\\\n(\[])*?"
_MATHEMATICS = (
    r"\$\$[^$]+\$\$|\B\$(?:[^\s$\d][^$\n]*[^\s$]|[^\s$]+|\d(?:[^$\na-z]|[a-z]\b)*[\w)}])\$\B"
    rf"|\\\({_TEX}\\+\)|\\\[{_TEX}\\+\]"
)
ESCAPED_BREAK = r"(?:\\[nrtN])+"
_COMMAND = r"\\[a-zA-Z]{2,}(?:\{[^{}\s]*\})+"
# One dash also starts a line of dialogue, as in "-I know".
_FLAG = (
    r"\B--[a-zA-Z][a-zA-Z0-9]*(?:-[a-zA-Z0-9]+)*(?:=[\w./:,-]*\w)?"
    r"|\B-(?:[a-zB-DF-HJ-NP-XZ]|[b-df-hj-np-tv-xz]{2,4})\b"
)
# snake_case, camelCase, ThreeWordNames, calls, and codes that mix letters with digits
_IDENTIFIER = (
    r"\b\w+(?:\.\w+){0,3}\(\)|\b_+[a-z]\w*"
    r"|\b(?:[a-z]+\.){0,2}[a-zA-Z][a-zA-Z0-9]*(?:_[a-zA-Z0-9]+)+|\b[a-z]{2,}(?:[A-Z][a-z]+)+\b"
    r"|\b(?:[A-Z][a-z]+){3,}\b|\b\d*[a-zA-Z]+\d[a-zA-Z0-9]*(?:\.\d+)*|\b\d{1,3}[kKM]\b"
)

_PRINTF = r"[-+#0,']{0,3}(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh?|ll?|[zjtL])?[sdifFeEgGxXoucpr@]"
_BRACES = functools.reduce(
    lambda inner, _: rf"\{{(?:[^{{}}\n]|{inner})*\}}", range(3), r"\{[^{}\n]*\}"
)
_FIELD = (
    rf"%#@\w+@|%[A-Z_]{{2,40}}%|(?:%[a-zA-Z][-/:.])+%[a-zA-Z]|%(?:\d+\$|\(\w+\)|<\w+>)?{_PRINTF}"
    rf"|%%|%n|%L?\d\d?\b|%[a-zA-Z]\b|[$%#]?{_BRACES}|\$t?\([^()\n]*\)|\$[a-zA-Z_]\w*\$?|<%[^%]*%>"
    r"|\B:(?:[\w+-]+:\B|[a-z]\w+)|\*\|\w+\|\*|\[\[[^\[\]\n]+\]\]"
)
# Fields with no name or number are filled in from left to right.
UNNUMBERED_FIELD = rf"%{_PRINTF}|%[a-mo-zA-Z]|\{{(?:[:!].*)?\}}"

# The pieces of an ICU message that lie around its branches.
_SELECTOR = r"\s*(?:=\d+|[\w-]+)\s*\{"
ICU_START = (
    rf"\{{\s*[\w.]+\s*,\s*(?:plural|select|selectordinal)\s*,(?:\s*offset:\s*\d+)?{_SELECTOR}"
)
ICU_NEXT = rf"\}}{_SELECTOR}"

# Words with no "=" among them are prose, as in <Press any key>.
_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_ATTRIBUTES = (
    rf"""(?:\s[^<>"'=]*=(?:[^<>"']|{_QUOTED})*"""
    r"|(?:\s+(?:checked|controls|defer|disabled|hidden|open|required|selected))*\s*)"
)
COMMENT = rf"<!--{_up_to_next('<!--')}-->"
TAG = rf"</?[a-zA-Z][\w:.-]*{_ATTRIBUTES}/?>|</?\d+/?>"
_DECLARATION = r"<[!?][a-zA-Z][^<>]*>|<!\[CDATA\[|\]\]>"
ENTITY = r"&(?:[a-zA-Z][a-zA-Z0-9]{1,31}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"
_ESCAPED_MARKUP = r"&lt;/?\w+/?&gt;|&amp;#?\w{2,8};"
LINK_TARGET = r"""\]\((?:[^\s()]|\([^\s()]*\))*(?: +"[^"\n]*")?\)"""
_LINK_PARTS = rf"!?\[{LINK_TARGET}|(?m:^\[[^\[\]\n^]+\]: \S+$)|<[a-z]+:[^\s<>]+>"

_SUBSCRIPTED = r"\b[a-zA-Z]\w{0,7}(?:<sub>[^<\s]{1,8}</sub>\w{0,8})+"
# A template's branches and loops, which hold text. Its other tags stand for a value.
CONTROL_TAG = (
    r"\{%-?\s*(?:if|el(?:se|s?if)|for|empty|unless|case|when|plural|block\w*|with|end\w+)\b.*"
    r"|\{\{~?\s*(?:[#/^]|else\b).*|<%[^=].*"
)
_SPECIAL_NAME = r"\b__(?:init|main|name|file|all|dict|call|class|str|repr|future)__\b"

# No markup and no glossary term is looked for inside one of these.
LITERAL = "|".join(
    [
        *(CODE, _DECLARATION, _LINK_PARTS, _ESCAPED_MARKUP, _MATHEMATICS),
        *(_ADDRESS, _FIELD, _COMMAND, ESCAPED_BREAK, _SPECIAL_NAME, _SUBSCRIPTED),
    ]
)
# What is left of markup when it has no partner, and signs that only code has.
_STRAY = (
    rf"```+\w*|`+|{LINK_TARGET}|\*{{2,3}}|~~|__|[-=]>|[=!<>]=+|&&|[{{}}]+|\\(?:[[:punct:]]|\w+)"
)
OPAQUE = "|".join([LITERAL, COMMENT, TAG, ENTITY, _FLAG, _HANDLE, _IDENTIFIER, _STRAY])

GROUP_SPACE = r" \x{A0}\x{2009}\x{202F}"
_CURRENCY_CODE = r"\b(?:USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|MXN|Rs)"
CURRENCY = rf"(?:(?:\b[A-Z]{{1,3}})?[$€£¥₹]|{_CURRENCY_CODE} ?)"
_MORE_DIGITS = r"(?:[.,:/–．，-]\p{Nd}+)"
_PHONE = (
    r"(?:\B\+\d{1,3} ?)?\(\d{2,4}\) ?\d{2,4}(?:[ -]\d{2,4})+\b"
    r"|(?:\B\+\d{1,3}(?:[ -]\d)?|\b0\d{1,4})(?:[ -]\d{2,6}){2,5}\b"
)
# All but one or two digits that stand alone.
NUMBER = (
    rf"{_PHONE}|\b\d+ \d/\d\d?\b|(?:\B[-−+])?{CURRENCY}?\B\.\d+"
    rf"|(?:\B[-−+](?:{CURRENCY})?|{CURRENCY})(?:\d{{1,3}}(?:[{GROUP_SPACE}]\d{{3}})+\b|\d+)"
    rf"{_MORE_DIGITS}*|\b\d{{1,3}}(?:[{GROUP_SPACE}]\d{{3}})+\b{_MORE_DIGITS}*"
    rf"|\p{{Nd}}+{_MORE_DIGITS}+|\p{{Nd}}{{3,}}"
)
_NOT_A_WORD = (
    r"[a-zA-Z]{64,}|(?:\d+|\b[a-z]{1,2})[²³¹¼½¾]+|\d\x{FE0F}?\x{20E3}"
    r"|\B\.(?:[a-z][a-z0-9]+|[A-Z]{2,})\b"
)
# The first would otherwise pass for a code and a number.
PROTECTED = rf"{_CURRENCY_CODE}\d+{_MORE_DIGITS}+|{OPAQUE}|{_NOT_A_WORD}|{NUMBER}"
