"""Gettext's rules for which of a message's plural forms goes with which number."""

import gettext
import re
from typing import NamedTuple

from babel.messages.plurals import PLURALS

from nmt_model.language_codes import primary_code

_HEADER = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")


class PluralForms(NamedTuple):
    header: str
    numbers: list[set[int]]  # for each form, the numbers below 200 that it serves


def parse_forms(header: str) -> PluralForms | None:
    if not (found := _HEADER.search(header)):
        return None
    try:
        forms = list(map(gettext.c2py(found[2].strip()), range(200)))
    except (ValueError, ZeroDivisionError):
        return None
    numbers = [{n for n, form in enumerate(forms) if form == at} for at in range(int(found[1]))]
    return PluralForms(header, numbers)


def usual_forms(language: str) -> PluralForms | None:
    rule = PLURALS.get(language.replace("-", "_")) or PLURALS.get(primary_code(language))
    forms = parse_forms("nplurals={}; plural={};".format(*rule)) if rule else None
    # CLDR gives Romance languages a third form for whole millions, which catalogues do without.
    if forms and len(forms.numbers) == 3 and not forms.numbers[1]:
        return parse_forms(f"nplurals=2; plural=(n {'>' if 0 in forms.numbers[0] else '!='} 1);")
    return forms
