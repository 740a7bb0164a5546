"""Languages in all their usual spellings: en, EN, en_GB, eng, eng_Latn, ger, English, Espanol.

The facts come from CLDR through Babel, which is imported on first use to keep start-up quick.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from nmt_model.errors import ConfigError

# What people write after a language, where CLDR has another name for it or none.
_DETAILS = {
    "latam": "419",
    "latin american": "419",
    "uk": "GB",
    "british": "GB",
    "usa": "US",
    "american": "US",
    "brazilian": "BR",
    "simplified": "Hans",
    "traditional": "Hant",
}
_NO_REGION = {"xx": "", "zz": ""}  # as in mBART's es_XX
_NAMES = {"mandarin": "zh", "farsi": "fa", "castilian": "es", "castellano": "es", "bengali": "bn"}
# "Undetermined", and a retired code for Sardinian that everyone takes for "source".
_NO_CODES = ("und", "src")
# CLDR keeps these apart, though files and models name one for the other.
_MACROLANGUAGES = {"nb": "no"}


class Language(NamedTuple):
    """Prints as a BCP 47 tag, such as zh-Hant-TW."""

    code: str
    script: str = ""  # left out for a language that has only one in common use
    region: str = ""

    def __str__(self) -> str:
        return "-".join(filter(None, self))

    @property
    def likely_script(self) -> str:
        """Such as Latn or Jpan; empty for a language that CLDR does not know."""
        likely = _cldr("likely_subtags")
        full = likely.get(f"{self.code}_{self.region}") or likely.get(self.code, "_")
        return self.script or full.split("_")[1]

    @property
    def english_name(self) -> str:
        return _locale("en").languages.get(self.code, self.code)


def recognize(text: str, among: Iterable[str] | None = None) -> Language | None:
    """The language that a code or a name spells, if any.

    Among thousands of rare codes and names, many are ordinary words. For text that may be no
    language at all, such as a column's heading, `among` gives the languages that are expected.
    Only those and the ones with two-letter codes then count, and the former's names for them.
    """
    return _recognize(text, None if among is None else tuple(map(primary_code, among)))


def parse(text: str) -> Language:
    """Like `recognize`, but a code that CLDR lacks stands for itself, as private ones do."""
    if language := recognize(text):
        return language
    code, *details = _words(text) or [""]
    return _with_details(Language(code), details) or Language("-".join([code, *details]))


def canonical(text: str) -> str:
    """The usual tag for a language that a user names: en-GB for en_gb, de for German."""
    if text.lower() == "auto":
        raise ConfigError("languages are not detected; give a code such as de or pt-BR")
    if not (recognize(text) or re.fullmatch(r"[A-Za-z]{2,8}([-_][A-Za-z0-9]{1,8})*", text)):
        raise ConfigError(f"{text!r} is not a language; give a code such as de or pt-BR")
    return str(parse(text))


def primary_code(text: str) -> str:
    """zh for zho_Hans, cmn, zh-TW and Chinese."""
    return parse(text).code


def closeness(found: str, wanted: str) -> int:
    """2 for the same language, 1 when one narrows the other (es and es-ES), otherwise 0."""
    first, second = parse(found), parse(wanted)
    if first == second:
        return 2
    codes = {_MACROLANGUAGES.get(each.code, each.code) for each in (first, second)}
    regions = {first.region, second.region} - {""}
    scripts = {each.likely_script for each in (first, second) if each.script or each.region}
    return int(len(codes) == 1 and len(regions) < 2 and len(scripts) < 2)


def closest(found: Iterable[str], wanted: str) -> str | None:
    """The first of the spellings that come closest to `wanted`, unless none is close."""
    best = max(found, key=lambda each: closeness(each, wanted), default=None)
    return best if best is not None and closeness(best, wanted) else None


@lru_cache(maxsize=4096)
def _recognize(text: str, among: tuple[str, ...] | None) -> Language | None:
    words = _words(text)
    if not 0 < len(words) <= 8:
        return None
    for language, details in _readings(words, among):
        is_expected = among is None or len(language.code) == 2 or language.code in among
        if is_expected and (detailed := _with_details(language, details)):
            return detailed
    return None


def _readings(
    words: list[str], among: tuple[str, ...] | None
) -> Iterable[tuple[Language, list[str]]]:
    """Each language that the words may name, with the words left over. The cheapest come first."""
    code = _cldr("language_aliases").get(words[0], words[0])
    known = _cldr("likely_subtags") if among is None else _locale("en").languages
    language = _from_identifier(code)
    if words[0] not in _NO_CODES and (language.code in known or language.code in (among or ())):
        yield language, words[1:]
    yield from _named(words, _names_in("en") | _NAMES)
    for locale in among or ():
        yield from _named(words, _names_in(locale))
    if among is None and len("".join(words)) > (3 if words[0].isascii() else 1):
        yield from _named(words, _own_names())


def _named(words: list[str], names: Mapping[str, str]) -> Iterable[tuple[Language, list[str]]]:
    for cut in range(len(words), 0, -1):
        for name, details in ((words[:cut], words[cut:]), (words[-cut:], words[:-cut])):
            # Before a name stands an adjective, as in "British English", and never a code.
            is_sound = name == words[:cut] or " ".join(details) in _DETAILS
            if is_sound and (code := names.get(" ".join(name))):
                yield _from_identifier(_cldr("language_aliases").get(code, code)), details


def _with_details(language: Language, words: list[str]) -> Language | None:
    """With the script and region that `words` give, or None if they say anything else."""
    if words and _cldr("language_aliases").get(words[0], words[0]) == language.code:
        # "Spanish (es-MX)" says its language twice. In "es-ES" the second is the region.
        is_region = len(words) == 1 and words[0] in _details()
        words = words if is_region else words[1:]
    while words:
        cuts = (cut for cut in range(len(words), 0, -1) if " ".join(words[:cut]) in _details())
        if not (cut := next(cuts, 0)):
            return None
        language, words = _narrowed(language, _details()[" ".join(words[:cut])]), words[cut:]
    has_usual_script = language.script == language._replace(script="").likely_script
    if has_usual_script and language.code not in _with_several_scripts():
        return language._replace(script="")
    return language


def _narrowed(language: Language, detail: str) -> Language:
    is_script = len(detail) == 4
    return language._replace(script=detail) if is_script else language._replace(region=detail)


def _from_identifier(identifier: str) -> Language:
    code, *details = identifier.split("_")
    language = Language(code)
    for detail in details:
        language = _narrowed(language, detail)
    return language


def _words(text: str) -> list[str]:
    """In lower case, without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\s_()\[\],./-]+", re.sub("[\u0300-\u036f]", "", letters))


def _by_name(names: Mapping[str, str]) -> dict[str, str]:
    """Of two codes with one name, the shorter."""
    codes = sorted(names, key=len, reverse=True)
    return {" ".join(_words(names[code])): code for code in codes}


@cache
def _names_in(code: str) -> dict[str, str]:
    from babel import localedata

    return _by_name(_locale(code).languages) if localedata.exists(code) else {}


@cache
def _own_names() -> dict[str, str]:
    """What each language with a two-letter code calls itself."""
    from babel import localedata

    codes = [code for code in localedata.locale_identifiers() if len(code) == 2]
    return _by_name({code: _locale(code).languages.get(code, code) for code in codes})


@cache
def _details() -> dict[str, str]:
    """Scripts and regions, by code and by English name."""
    names = {**_locale("en").scripts, **_locale("en").territories}
    return _by_name(names) | {code.lower(): code for code in names} | _DETAILS | _NO_REGION


@cache
def _with_several_scripts() -> set[str]:
    """The languages whose script depends on the region."""
    likely = _cldr("likely_subtags")
    regional = (language for language in map(_from_identifier, likely) if language.region)
    return {
        language.code
        for language in regional
        if language.likely_script != Language(language.code).likely_script
    }


def _cldr(table: Any) -> Mapping[str, str]:
    from babel.core import get_global

    return get_global(table)


@cache
def _locale(code: str) -> Any:
    from babel import Locale

    return Locale(code)
