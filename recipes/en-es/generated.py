"""Pairs made from lists: CLDR's names and dates, Faker's people, and the frames in frames.toml."""

import datetime
import importlib
import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from babel import Locale
from babel.dates import format_date

Pair = tuple[str, str]

FRAMES = tomllib.loads(Path(__file__).with_name("frames.toml").read_text(encoding="utf-8"))
_ENGLISH, _SPANISH = Locale("en"), Locale("es")
_PEOPLE = ("en_US",) * 5 + ("en_GB", "en_GB", "en_IE", "en_IN", "en_NG", "es_ES", "es_MX", "de_DE")
_PEOPLE += ("fr_FR", "it_IT", "pt_BR", "nl_NL", "sv_SE", "sw")
_DATE_PATTERNS = (
    ("EEE, MMM d", "EEE, d MMM"),
    ("EEE, MMM d, y", "EEE, d MMM y"),
    ("EEE d MMM", "EEE d MMM"),
    ("MMM d", "d MMM"),
    ("MMM d, y", "d MMM y"),
    ("d MMM y", "d MMM y"),
    ("MMMM d", "d 'de' MMMM"),
    ("MMMM d'th'", "d 'de' MMMM"),
    ("d MMMM", "d 'de' MMMM"),
    ("MMMM d, y", "d 'de' MMMM 'de' y"),
    ("d MMMM y", "d 'de' MMMM 'de' y"),
    ("EEEE, MMMM d", "EEEE, d 'de' MMMM"),
    ("EEEE d'th' MMMM", "EEEE d 'de' MMMM"),
    ("EEEE, MMMM d, y", "EEEE, d 'de' MMMM 'de' y"),
    ("EEEE 'the' d'th'", "EEEE d"),
)
_FIELD = re.compile(r"<(\w+)>")
_CHOICE = re.compile(r"\[([^|\]]*)\|([^\]]*)\]")


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def names_alone() -> Iterator[Pair]:
    """Weekdays, months, countries, languages and currencies."""
    for width in ("wide", "abbreviated"):
        for kind in ("days", "months"):
            english, spanish = (
                getattr(side, kind)["format"][width] for side in (_ENGLISH, _SPANISH)
            )
            for key, name in english.items():
                if width == "wide" or name not in ("May", "Sun"):
                    yield name, _capitalized(spanish[key])
    for kind in ("territories", "languages", "currencies"):
        english, spanish = getattr(_ENGLISH, kind), getattr(_SPANISH, kind)
        for code, name in english.items():
            is_common = kind == "territories" or len(code) == 2 or code in FRAMES["currencies"]
            if is_common and code in spanish:
                yield name.replace(" & ", " and "), _capitalized(spanish[code])


def steps(labels: list[Pair], count: int) -> Iterator[Pair]:
    """Instructions that name the short labels of an interface, with no quotes around them."""
    chooser = random.Random(0)
    short = [pair for pair in labels if re.fullmatch(r"[A-Z][a-z]+(?: [A-Za-z]+)?", pair[0])]
    for frame in chooser.choices(FRAMES["steps"].strip().splitlines(), k=count):
        source, target = (
            side.replace("<a>", first).replace("<b>", second)
            for side, first, second in zip(
                frame.split(" => "), *chooser.sample(short, 2), strict=True
            )
        )
        yield source, target


class Generator:
    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._lists = []
        for locale in _PEOPLE:
            people = importlib.import_module(f"faker.providers.person.{locale}").Provider
            first = [
                getattr(people, f"first_names_{sex}", people.first_names)
                for sex in ("male", "female")
            ]
            self._lists.append([sorted(names) for names in (*first, people.last_names)])
        self._countries = [code for code in _SPANISH.territories if code.isalpha() and code != "ZZ"]

    def person(self, is_female: bool) -> tuple[str, str]:
        """A third of the surnames are ordinary words too."""
        *first_names, surnames = self._random.choice(self._lists)
        if self._random.random() < 0.35:
            surnames = FRAMES["surnames"].split()
        return self._random.choice(first_names[is_female]), self._random.choice(surnames)

    def filled(self, kind: str, count: int) -> Iterator[Pair]:
        frames = [line.split(" => ") for line in FRAMES[kind].strip().splitlines()]
        for source, target in self._random.choices(frames, k=count):
            yield self._fill(source, target)

    def _fill(self, source: str, target: str) -> Pair:
        """`<field>` takes a value, and `[a|b]` agrees with the frame's person or noun."""
        is_female = self._random.random() < 0.5
        fields = self._people(is_female) | self._times() | self._numbers()
        if "<thing" in source:
            *nouns, gender = self._random.choice(FRAMES["things"].strip().splitlines()).split(", ")
            fields |= {"thing": (nouns[0], nouns[2]), "things": (nouns[1], nouns[3])}
            is_female = gender == "f"

        def fill(text: str, side: int) -> str:
            text = _CHOICE.sub(lambda choice: choice[1 + is_female], text)
            return _capitalized(_FIELD.sub(lambda field: fields[field[1]][side], text))

        return fill(source, 0), fill(target, 1)

    def _people(self, is_female: bool) -> dict[str, Pair]:
        (first, last), other = self.person(is_female), self.person(self._random.random() < 0.5)
        is_hidden = self._random.random() < 0.1
        name = "{name}" if is_hidden else self._random.choice([f"{first} {last}"] * 3 + [first])
        names = {"name": name, "first": first, "last": last, "full": f"{first} {last}"}
        names["other"] = self._random.choice([*other, " ".join(other)])
        return {field: (value, value) for field, value in names.items()}

    def _times(self) -> dict[str, Pair]:
        day = datetime.date(2015, 1, 1) + datetime.timedelta(self._random.randrange(6000))
        english, spanish = self._random.choice(_DATE_PATTERNS)
        ordinal = "th" if 10 < day.day < 20 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
        patterns = {
            "date": (english.replace("'th'", f"'{ordinal}'"), spanish),
            "nth": (f"d'{ordinal}'", "d"),
            "weekday": ("EEEE", "EEEE"),
            "month": ("MMMM", "MMMM"),
            "year": ("y", "y"),
        }
        country = self._random.choice(self._countries)
        return {
            field: (format_date(day, source, _ENGLISH), format_date(day, target, _SPANISH))
            for field, (source, target) in patterns.items()
        } | {"country": (_ENGLISH.territories[country], _SPANISH.territories[country])}

    def _numbers(self) -> dict[str, Pair]:
        numbers = {field: str(self._random.randint(2, 99)) for field in ("a", "b", "c", "count")}
        if self._random.random() < 0.75:
            numbers["count"] = "{count}"
        numbers["one"] = self._random.choice(["1", "{count}"])
        numbers["hour"] = str(self._random.randint(2, 12))
        digits = self._random.choices(
            range(self._random.choice([10, 100])), k=self._random.randint(3, 6)
        )
        numbers["list"] = ", ".join(map(str, digits))
        return {field: (value, value) for field, value in numbers.items()}
