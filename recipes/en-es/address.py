"""Labels an English-Spanish pair by the form of address in its Spanish: tú or usted.

The forms of usted are those of he and she, so the English says whether anybody is addressed.
Calling a neutral pair formal does no harm, but missing an informal form does.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

FORMAL, INFORMAL = ">>formal<< ", ">>informal<< "
EITHER, UNSURE = FORMAL + INFORMAL, ""

_WORD = re.compile(r"[^\W\d_]+")
_YOU = re.compile(r"\b(?:you|your|yours|yourself|u|ur)\b")
_PLEASE = re.compile(r"\bplease\b")
_MANY_OF_YOU = re.compile(r"\byou (?:guys|all|both|two|people)\b|\bof you\b|yourselves")
_OTHERS_POSSESSIVE = re.compile(r"\b(?:his|her|its|their)\b")
_BEFORE_VERB = re.compile(r"\b(?:can|will|must|should|don't|please|could|cannot) (?=([a-z]+))")
_ENGLISH_CLAUSE = re.compile(
    r"(?:^\W*|[,;:.!?] )(?:(?:please|just|now|then|and|so|but|or|never|always|first|simply),? )*"
    r"(don't|do not|[a-z]+)\b(?! (?:of|is|are|was|has|you|i|we|they)\b)"
)
_SPANISH_CLAUSE = re.compile(
    r"(?:^\W*|[,;:.!?] \W*)(?:(?:por favor|s[oó]lo|ahora|luego|y|pero|o|siempre|simplemente"
    r"|entonces|primero|después|así que),? )*((?:no|nunca) (?:(?:me|se|l[aeo]s?|nos) )*)?(\w+)"
)
_ENCLITICS = re.compile(r"(?:me|se|nos|te)?(?:l[aeo]s?)?$")
_UNACCENTED = str.maketrans("áéíóú", "aeiou")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TU = _set(
    "tú tu tus te ti tí oyes solías contigo tuyo tuya tuyos tuyas eres estás estés has hayas"
    " habías habrás habrías seas fuiste fueras vayas ibas sepas tuviste tuvieras tendrás tendrías"
    " hiciste hicieras harás harías dijiste dijeras dirás dirías pudiste pudieras podrás podrías"
    " quisiste quisieras querrás querrías viniste vinieras vendrás vendrías estuviste estuvieras"
    " hubieras supiste supieras sabrás sabrías pusiste pondrás trajiste saldrás oíste leíste"
    " creíste diste viste"
)
_TU_IF_ADDRESSED = _set("vas ves das des eras")
_USTED = _set("usted ud vd")
_OTHER_FORMS = re.compile(
    r"\b(?:ustedes|uds|vds|vosotr[ao]s|vos|os|vuestr[ao]s?|sos|sois|\w+(?:[áé]|ía)is)\b"
)
_THIRD_PERSON = _set(
    "es está ha va fue era había habrá habría haya sea esté tuvo tendrá tendría hizo hará haría"
    " dijo pudo podrá podría quiso quisiera querrá querría vino estuvo hubiera sabrá sabría dio"
    " vio le"
)
_NO_COMMANDS = _set(
    "para entre sobre una nada se de este esta ante fue era sabe puede debe tiene quiere necesita"
    " hace parece pueda como"
)
_MAYBE_OTHER_FORMS = re.compile(r"\b(?:\w+[aei](?:ron|ros|os|n)|\w+ndoos|\w{3,}és)\b")
_PLURAL_YOU = re.compile(r"\b(?:pueden|tienen|quieren|saben|necesitan|deben)\b")
# Infinitive: the command to tú, and the stem of the subjunctive.
_IRREGULAR = {
    "tener": ("ten", "teng"),
    "poner": ("pon", "pong"),
    "venir": ("ven", "veng"),
    "hacer": ("haz", "hag"),
    "salir": ("sal", "salg"),
    "decir": ("di", "dig"),
    "traer": ("trae", "traig"),
    "oír": ("oye", "oig"),
}
_COMMANDS = dict.fromkeys(("ve", "se", "da", "manten", "obten"), INFORMAL) | dict.fromkeys(
    ("vaya", "vea", "sea", "sepa", "deme", "denos", "dele"), FORMAL
)


def _stems(stem: str) -> set[str]:
    """With every vowel change that a verb might have; forms that do not exist do no harm."""
    changes = (("e", "ie"), ("e", "i"), ("o", "ue"), ("u", "ue"), ("i", "í"), ("u", "ú"))
    found = {stem, stem + "y"} if stem.endswith("u") else {stem}
    for old, new in changes:
        found.add(re.sub(f"{old}(?=(?:[^aeiou]|(?<=g)u)*$)", new, stem, count=1))
    return found


def _present(verb: str) -> Iterator[tuple[str, str]]:
    """The third person of the indicative, which is also the command to tú, and the subjunctive."""
    for stem in _stems(verb[:-2]):
        if verb.endswith("ar"):
            spellings = (("c$", "qu"), ("g$", "gu"), ("z$", "c"))
        else:
            spellings = (("g$", "j"), ("gu$", "g"), ("(?<=[aeiou])c$", "zc"), ("(?<=[nr])c$", "z"))
        changed = (re.sub(old, new, stem) for old, new in spellings if re.search(old, stem))
        vowels = "ae" if verb.endswith("ar") else "ea"
        yield stem + vowels[0], next(changed, stem) + vowels[1]
    for root, (_, subjunctive) in _IRREGULAR.items():
        if verb.endswith(root):
            yield verb[:-2] + "e", verb.removesuffix(root) + subjunctive + "a"


def _other_tenses(verb: str) -> tuple[list[str], list[str]]:
    """Of the third person, and of tú."""
    stem = verb[:-2]
    endings = ("aba", "ara", "ó", "aste") if verb.endswith("ar") else ("ía", "iera", "ió", "iste")
    *shared, past, your_past = [verb + "á", verb + "ía", *(stem + ending for ending in endings)]
    return [*shared, past], [*(form + "s" for form in shared), your_past]


class Labeller:
    """Learns both languages' verbs from the pairs that it is given."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        words, addressing, english = Counter(), Counter(), Counter()
        for source, target in pairs:
            source, found = source.lower(), _WORD.findall(target.lower())
            words.update(found)
            english.update(_BEFORE_VERB.findall(source))
            if _YOU.search(source):
                addressing.update(found)
        not_verbs = _set(
            "the a an this that these those my your his her our their its it me him us them all"
            " any some one two each other i we he she they not also only always never what which"
            " who how when where in on at for no more new both many most such you and if or is are"
            " was were had has can will would with by from full"
        )
        self._english = {word for word, count in english.items() if count > 1} - not_verbs
        self._english |= {"be", "have", "do", "don't", "do not"}
        self._third, self._tu = set(_THIRD_PERSON), set()
        commands: dict[str, Counter[str]] = defaultdict(Counter)
        for verb in [word for word in words if re.fullmatch(r"\w{2,}[aei]r|oír", word)]:
            endings = ("ado", "ando") if verb.endswith("ar") else ("ido", "iendo", "yendo")
            if verb in ("decir", "venir") or any(verb[:-2] + end in words for end in endings):
                third, tu = _other_tenses(verb)
                for indicative, subjunctive in _present(verb):
                    commands[indicative.translate(_UNACCENTED)][INFORMAL] += words[verb]
                    commands[subjunctive.translate(_UNACCENTED)][FORMAL] += words[verb]
                    third += [indicative, subjunctive]
                    tu += [indicative + "s", subjunctive + "s"]
                self._third.update(third)
                self._tu.update(tu)
        self._third -= _set("para entre sobre como una nada media")
        # Many are plural nouns too, such as cuentas.
        self._surely_tu = {word for word in self._tu if addressing[word] >= 0.6 * words[word] > 0}
        self._commands = {word: tags.most_common(1)[0][0] for word, tags in commands.items()}
        self._commands |= _COMMANDS | {command: INFORMAL for command, _ in _IRREGULAR.values()}
        for word in _NO_COMMANDS:
            self._commands.pop(word, None)

    def __call__(self, source: str, target: str) -> str:
        """The tags to put before the source."""
        source, target = source.lower().replace("’", "'"), target.lower()
        has_you = bool(_YOU.search(source))
        if _OTHER_FORMS.search(target):
            return EITHER if _MANY_OF_YOU.search(source) and "ustedes" in target else UNSURE
        words = _WORD.findall(target)
        forms = set(self._command_forms(source, target))
        if not _TU.isdisjoint(words):
            forms.add(INFORMAL)
        if has_you and any(map(self._is_tu, ["", *words], words)):
            forms.add(INFORMAL)
        has_su = "your" in source and not _OTHERS_POSSESSIVE.search(source)
        if not _USTED.isdisjoint(words) or (has_su and not {"su", "sus"}.isdisjoint(words)):
            forms.add(FORMAL)
        if forms:
            return forms.pop() if len(forms) == 1 else UNSURE
        if not has_you:
            return EITHER
        if _PLURAL_YOU.search(target):
            return UNSURE
        has_object = re.search(r"[aei]r(?:l[aeo]|se)\b|\bl[ao] \w+mos\b|\bsuy[ao]", target)
        if has_object or not self._third.isdisjoint(words):
            return FORMAL
        return UNSURE if _MAYBE_OTHER_FORMS.search(target) else EITHER

    def _is_tu(self, before: str, word: str) -> bool:
        if clitic := re.fullmatch(r"(\w+(?:[aeiáéí]r|[áé]ndo))te(?:l[ao]s?)?", word):
            verb = clitic[1].translate(_UNACCENTED)
            return (
                verb.endswith("ndo")
                or verb == "ir"
                or verb + "ías" in self._tu
                or verb
                in (
                    "ver",
                    "dar",
                    "decir",
                )
            )
        if word in self._surely_tu or word in _TU_IF_ADDRESSED:
            return True
        starts_clause = before in ("", "no", "si", "que", "cuando", "me", "lo", "le", "nos", "ya")
        return word in self._tu and starts_clause

    def _command_forms(self, source: str, target: str) -> Iterator[str]:
        starts = [found for found in _ENGLISH_CLAUSE.finditer(source) if found[1] in self._english]
        is_polite = bool(_PLEASE.search(source))
        if not starts and not is_polite:
            return
        is_first = is_polite or starts[0].start() == 0
        for number, found in enumerate(_SPANISH_CLAUSE.finditer(target)):
            negation, word = found.groups()
            if number == 0 and not is_first:
                continue
            plain = word.translate(_UNACCENTED)
            verb = plain if plain in self._commands else _ENCLITICS.sub("", plain, count=1)
            is_label = target[found.end() :].startswith((" de ", " del ")) and verb == plain
            if word in ("vete", "vayas", "des") or (negation and word in self._tu):
                yield INFORMAL
            elif form := self._commands.get(verb):
                is_statement = negation and form == INFORMAL
                is_noun = is_label or (len(source.split()) < 3 and source[-1] not in ".!")
                if not is_statement and not (is_noun and verb == plain):
                    yield form
                    if is_first and len(starts) < 2:
                        return
