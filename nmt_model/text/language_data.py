"""What the code knows of particular languages: the lists in `languages.toml`, and CLDR."""

import functools
import tomllib
from importlib import resources

from nmt_model.language_codes import parse, primary_code

# Characters of the scripts that put no spaces between words.
UNSPACED = r"\x{2E80}-\x{2FDF}\x{3005}-\x{3007}\x{3040}-\x{30FA}\x{30FC}-\x{30FF}\x{3400}-\x{9FFF}"


def read_data(name: str) -> str:
    return resources.files("nmt_model.text").joinpath(name).read_text("utf-8")


@functools.cache
def _lists() -> dict[str, dict[str, str]]:
    return tomllib.loads(read_data("languages.toml"))


def word_list(language: str, kind: str) -> list[str]:
    sections = (_lists().get(name, {}) for name in ("any", primary_code(language)))
    return [
        word.replace("_", " ") for section in sections for word in section.get(kind, "").split()
    ]


def is_unspaced(language: str) -> bool:
    """Whether its sentences follow each other with no space."""
    return parse(language).likely_script in ("Hans", "Hant", "Jpan")


def is_in_latin_script(language: str) -> bool:
    return parse(language).likely_script in ("Latn", "")


def decimal_mark(language: str) -> str | None:
    """A point or a comma; None for a language that CLDR does not know."""
    from babel import localedata, numbers

    parsed = parse(language)
    for name in (f"{parsed.code}_{parsed.region}", parsed.code):
        if localedata.exists(name):
            return numbers.get_decimal_symbol(name)
    return None
