"""Language tags and names. Babel is imported on first use, to keep start-up quick."""

import re
from functools import cache, lru_cache

# A language, then perhaps a script, then perhaps a region: eng_Latn, zh-Hant-TW, es-419.
TAG = re.compile(r"[a-z]{2,3}( [a-z]{4})?( [a-z]{2}| \d{3})?")


@lru_cache(maxsize=1024)
def subtags(tag: str) -> tuple[str, ...]:
    """("es", "mx") for es-MX, ES_mx and spa-MX."""
    from babel.core import get_global

    language, *rest = re.split(r"[-_ ]", tag.strip().lower())
    if len(language) == 3:
        language = get_global("language_aliases").get(language, language)
    return language, *rest


def closeness(found: str, wanted: str) -> int:
    """2 for the same tag, 1 when one narrows the other (es and es-ES), otherwise 0."""
    first, second = subtags(found), subtags(wanted)
    if first == second:
        return 2
    fewer, more = sorted((set(first[1:]), set(second[1:])), key=len)
    return int(first[0] == second[0] and fewer <= more)


def language_of(words: list[str], source: str, target: str) -> str | None:
    """The tag that lower-case words spell as a code or as a name, if any."""
    from babel import Locale

    text = " ".join(words)
    names = _names(source, target)
    if text in (" ".join(re.split("[-_]", code.lower())) for code in (source, target)):
        return text
    if text in names:
        return names[text]
    if len(words) > 1 and words[0] in names:  # "English (US)", "Spanish (es-MX)"
        language, detail = names[words[0]], " ".join(words[1:])
        if TAG.fullmatch(detail) and subtags(detail)[0] == language:
            return detail
        regions = {name.lower(): code for code, name in Locale("en").territories.items()}
        text = f"{language} {regions.get(detail, detail).lower()}"
    if not (match := TAG.fullmatch(text)):
        return None
    if match[1] and match[1].strip().title() not in Locale("en").scripts:
        return None
    return text if subtags(text)[0] in names.values() else None


@cache
def _names(source: str, target: str) -> dict[str, str]:
    """Codes by language name, in English and in the corpus's own two languages."""
    from babel import Locale, localedata

    own = [subtags(source)[0], subtags(target)[0]]
    return {
        name.lower(): code
        for locale in (*own, "en")
        if localedata.exists(locale)
        for code, name in Locale.parse(locale).languages.items()
        # Among the thousands of rarer codes and names, many are ordinary words.
        if len(code) == 2 or code in own
    }
