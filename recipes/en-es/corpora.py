"""Write the corpora: cleaned, extended, and tagged by their form of address.

python corpora.py DATA OUTPUT

DATA holds train/*.tsv.gz and eval/*.tsv, as README.md lists them.
"""

import argparse
import gzip
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from address import Labeller
from generated import Generator, Pair, names_alone, steps

from nmt_model.data.cleaning import sentence_key

_MARKUP = re.compile(
    r"</?[a-zA-Z][^<>]*>|&#?\w+;|\]\(|\*\*|\B[&~_][^\W\d_]+\b(?<!_)|[a-z][&~][a-z]"
)
_NUMBER = re.compile(r"\d(?:[.,:/-]?\d)*")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ \u00a0\u202f](?=\d{3}\b)")
_ARCHAIC = re.compile(r"\b(?:thou|thee|thy|hath|ye|vuestra merced|vuesa|vos)\b", re.IGNORECASE)
_INNER_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_TRANSLATED_TITLES = {"God", "Mrs", "Miss", "Sir", "Lord", "Spain", "Spanish", "French", "English"}
_QUESTION = re.compile(r"(?:wh|how|is |are |do |does |did |can |could |will |have i)")
_SPANISH_NAMES = {
    "Tom": "Tomás",
    "Mary": "María",
    "John": "Juan",
    "Peter": "Pedro",
    "Paul": "Pablo",
}
_CENTURY = re.compile(r"\b(\d\d?)(?:st|nd|rd|th)[ -]century")
_ORDINAL = re.compile(r"\b(\d\d?)(?:st|nd|rd|th)\b")
_ORDINAL_WORDS = "primer segund tercer cuart quint sext séptim octav noven décim"


def read(path: Path) -> list[Pair]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [tuple(line.rstrip("\n").split("\t")) for line in file]


def _numbers(text: str) -> list[str]:
    return sorted(re.sub(r"\D", "", number) for number in _NUMBER.findall(text))


def with_same_numbers(source: str, target: str) -> Pair | None:
    """The bundle makes a translation hold the source's digits, so no pair may teach otherwise."""
    if _numbers(source) == _numbers(target):
        return source, target
    target = _SPACED_THOUSANDS.sub(".", target)
    for century in _CENTURY.findall(source):
        target = re.sub(r"\bsiglo [IVX]+\b", f"siglo {century}", target, count=1)
    for number in _ORDINAL.findall(source):
        if number not in _numbers(target) and 1 <= int(number) <= 10:
            stem = _ORDINAL_WORDS.split()[int(number) - 1]
            target = re.sub(rf"\b{stem}a\b", f"{number}.ª", target, count=1)
            target = re.sub(rf"\b{stem}o?\b", f"{number}.º", target, count=1)
    return (source, target) if _numbers(source) == _numbers(target) else None


def _mended(name: str, source: str, target: str) -> Pair | None:
    """What is wrong with particular corpora."""
    if name == "gutenberg":
        names = set(_INNER_NAME.findall(source)) - _TRANSLATED_TITLES
        is_free = not 0.7 < (len(target) + 10) / (len(source) + 10) < 1.35
        if is_free or _ARCHAIC.search(f"{source} {target}") or any(n not in target for n in names):
            return None
    elif name == "massive":
        if _QUESTION.match(source):
            return None
        return source.capitalize(), target.capitalize()
    elif name == "tatoeba":
        for english, spanish in _SPANISH_NAMES.items():
            if re.search(rf"\b{english}\b", source):
                target = re.sub(rf"\b{spanish}\b", english, target)
    elif name == "wikipedia" and '""' in target:
        return None
    elif name == "dictionary" and source.istitle() and " " not in source:
        return None  # mostly first names, with their Spanish forms
    return source, target


def cleaned(name: str, pairs: Iterable[Pair]) -> Iterator[Pair]:
    for source, target in pairs:
        pair = None if _MARKUP.search(source) else _mended(name, source, target)
        if pair := pair and with_same_numbers(*pair):
            yield pair


def with_plain_case(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """The bundle takes most capitals out of a title, so it is also shown without them."""
    for source, target in pairs:
        yield source, target
        first, *others = source.split(" ")
        plain = [w.lower() if w.istitle() and w.strip(",.:") not in target else w for w in others]
        if plain != others and sum(w.islower() and len(w) > 3 for w in others) == 0:
            yield " ".join([first, *plain]), target


def with_full_names(pairs: list[Pair], people: Generator) -> Iterator[Pair]:
    """Tatoeba knows few people but Tom and Mary."""
    for pair in pairs:
        source, target = pair
        for known, is_female in (("Tom", False), ("Mary", True)):
            if all(len(re.findall(rf"\b{known}\b", side)) == 1 for side in pair):
                name = " ".join(people.person(is_female))
                source, target = (re.sub(rf"\b{known}\b", name, side) for side in (source, target))
        if source != pair[0]:
            yield source, target


def gather(data: Path) -> dict[str, list[Pair]]:
    """Our own corpora come first, so that a pair which is also in another keeps their weight."""
    public = {
        path.name.removesuffix(".tsv.gz"): read(path)
        for path in sorted(data.glob("train/*.tsv.gz"))
    }
    public = {
        name: [p for p in cleaned(name, pairs) if p[0] != p[1]] for name, pairs in public.items()
    }
    people = Generator()
    everyday = random.Random(0).sample(public["tatoeba"], len(public["tatoeba"]) // 2)
    own = {"generated-names-alone": list(names_alone())}
    for path in sorted(Path(__file__).parent.glob("model-labelled-*.tsv.gz")):
        name = path.name.removesuffix(".tsv.gz")
        own[name] = list(with_plain_case(cleaned(name, read(path))))
    # A label has one right translation alone, however many senses its words have elsewhere.
    settled: dict[str, str] = {}
    for name in ("generated-names-alone", "model-labelled-labels"):
        for source, _ in own[name]:
            settled.setdefault(source.lower(), name)
    own |= {
        "generated-people": [*people.filled("people", 20_000), *with_full_names(everyday, people)],
        "generated-dates": list(people.filled("dates", 8_000)),
        "generated-numbers": list(people.filled("numbers", 12_000)),
        "generated-steps": list(steps(own["model-labelled-labels"], 5_000)),
    }
    held_out = {
        sentence_key(re.sub(r"\[/?F\]", "", side))
        for path in data.glob("eval/*.tsv")
        for row in read(path)
        for side in row
    }
    own = {
        name: [pair for pair in pairs if held_out.isdisjoint(map(sentence_key, pair))]
        for name, pairs in own.items()
    }
    return {
        name: [pair for pair in pairs if settled.get(pair[0].lower(), name) == name]
        for name, pairs in (own | public).items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    corpora = gather(options.data)
    tags = Labeller(pair for pairs in corpora.values() for pair in pairs)
    options.output.mkdir(parents=True, exist_ok=True)
    for name, pairs in corpora.items():
        with (options.output / f"{name}.tsv").open("w", encoding="utf-8") as file:
            file.writelines(f"{tags(*pair)}{pair[0]}\t{pair[1]}\n" for pair in pairs)
        print(f"{name}: {len(pairs):,} pairs")


if __name__ == "__main__":
    main()
