"""People's names, in the places where a model would take them for words."""

import tensorflow as tf

from nmt_model.runtime.graphs import places, when
from nmt_model.text import markers, strings
from nmt_model.text.arrays import following, indices, ints, previous, put
from nmt_model.text.language_data import is_in_latin_script, read_data, word_list
from nmt_model.text.language_pair import LanguagePair
from nmt_model.text.spans import Spans
from nmt_model.text.strings import CUT, matches
from nmt_model.text.typography import SLOT

_CAPITAL, _SMALL = r"[A-ZÀ-ÖØ-Þ]", r"[a-zß-öø-ÿ\x{100}-\x{17F}]"
_CAPITALIZED = rf"(?:O['’]|Mc|Mac)?{_CAPITAL}{_SMALL}+(?:-{_CAPITAL}{_SMALL}+)*"
_SHOUTED = rf"{_CAPITAL}{{2,}}(?:-{_CAPITAL}{{2,}})*"
# Between the words of one name.
_LINK = r" (?:[A-Z]\.? ){0,2}(?:(?:de|del|de la|da|di|van|van der|von|bin|al) )?"
_LINE_EDGE = rf"\n\t|:{markers.BLOCK_TAG}{markers.DECORATION}"
_GIVEN, _SURNAME, _WORD, _NO_NAME = 1, 2, 4, 8
_SECTIONS = {
    "[given]": _GIVEN,
    "[given words]": _GIVEN | _WORD,
    "[surname words]": _SURNAME | _WORD,
    "[no names]": _NO_NAME,
}
_LONGEST = 4


def _listed_names() -> dict[str, int]:
    """In small letters."""
    kinds: dict[str, int] = {}
    for line in read_data("names.txt").splitlines():
        if line.startswith("["):
            kind = _SECTIONS[line]
        elif not line.startswith("#"):
            for name in line.lower().split():
                kinds[name] = kinds.get(name, 0) | kind
    return kinds


class NameFinder(tf.Module):
    def __init__(self, languages: LanguagePair, forms: tf.lookup.StaticHashTable) -> None:
        super().__init__()
        self._forms, self._kinds = forms, strings.lookup_table(_listed_names(), 0)
        greetings, titles = (word_list(languages.source, k) for k in ("greetings", "titles"))
        self._greeting = rf"\b(?i:{strings.one_of(greetings)})[,:!]?\s+"
        self._title = rf"\b{strings.one_of([*titles, *map(str.upper, titles)])}\.? "
        self._is_cue = f"(?i:{strings.one_of([*titles, *(word.split()[0] for word in greetings)])})"
        # In other scripts, a name within a sentence is transcribed.
        self._is_kept_in_prose = is_in_latin_script(languages.target)
        # A row holds no name unless it holds this.
        self.cue = (
            rf"(?:{self._greeting}|{self._title}|\b[Bb]y |{_CAPITALIZED}{_LINK}){_CAPITAL}"
            rf"|(?:^|[{_LINE_EDGE}])[^\w\n]*{_CAPITALIZED}[ ,]*(?:[\r{_LINE_EDGE}]|$)"
        )

    def __call__(self, masked: tf.Tensor, spans: Spans) -> tuple[tf.Tensor, Spans]:
        """The rows with a marker for each name as well, and their spans with the names."""
        has_cue = strings.contains(masked, self.cue)

        def mask() -> tuple[tf.Tensor, Spans]:
            fenced = tf.where(has_cue, self._fence(tf.where(has_cue, masked, "")), masked)
            pieces = strings.split(fenced)
            names = tf.gather(pieces.values, places(pieces.is_match))
            rows = pieces.join(tf.where(pieces.is_match, markers.NAME, pieces.values), masked)
            codes = strings.code_points(strings.without(rows, f"[^{SLOT[1:]}+"))
            is_name = codes == ord(markers.NAME)
            number = tf.cumsum(ints(is_name))
            order = tf.where(is_name, tf.size(spans.source) + number - 1, indices(codes) - number)
            added = (tf.fill(tf.shape(names), markers.NAME), names, names, names)
            both = (tf.concat(pair, 0) for pair in zip(spans, added, strict=True))
            return rows, Spans(*(tf.gather(values, order) for values in both))

        return when(tf.reduce_any(has_cue), mask, (masked, spans))

    def _fence(self, text: tf.Tensor) -> tf.Tensor:
        pieces = strings.split_around(text, f"{_CAPITALIZED}|{_SHOUTED}")
        where = places(pieces.is_match)
        before, words, after = (tf.gather(pieces.values, where + step) for step in (-1, 0, 1))
        is_first = tf.gather(pieces.place, where) == 1
        is_last = following(is_first, True)
        context = tf.where(is_first, "\n", previous(words, "")) + before
        after = after + tf.where(is_last, "\n", "A")

        small = strings.lower(words)
        kinds = self._kinds.lookup(strings.without(small, "-.*"))
        is_given, is_surname, is_word, is_no_name = (
            tf.bitwise.bitwise_and(kinds, kind) > 0 for kind in (_GIVEN, _SURNAME, _WORD, _NO_NAME)
        )
        is_word |= self._forms.lookup(small) == small
        is_whole = ~matches(before, r".*\pL") & ~matches(after, r"[^\P{L}A].*|A.+")
        is_possible = is_whole & (after != "A") & ~matches(words, self._is_cue) & ~is_no_name
        may_be_name = is_possible & (is_given | is_surname | ~is_word)
        is_linked = ~is_first & matches(before, _LINK) & is_possible

        is_greeted = matches(context, f".*{self._greeting}")
        starts_label = matches(context, rf".*(?:[{_LINE_EDGE}]|[\n ][-–—|])[^\pL\n]*|.*\b[Bb]y ")
        ends_label = matches(after, rf" *[\r{_LINE_EDGE},(<|–—{markers.WORD}].*| - .*")
        ends_phrase = ends_label | matches(after, r"[.!?;].*")
        is_certain = is_given & ~is_word
        # In a frame, whatever follows a sure given name up to the frame's end is its surname.
        is_framed = (is_greeted & ~is_word) | (starts_label & is_certain)
        goes_on = is_linked & (may_be_name | (previous(is_framed, False) & ends_phrase))
        has_more, more_ends_label = following(goes_on, False), following(ends_label, False)

        starts = starts_label & is_given & has_more & more_ends_label
        starts |= starts_label & is_certain & ends_label
        starts |= (
            starts_label & ~is_word & has_more & following(is_surname, False) & more_ends_label
        )
        if self._is_kept_in_prose:
            # But Olive Green Jacket is no name.
            is_longer = following(following(is_linked, False), False)
            starts |= is_given & has_more & following(is_surname, False) & ~(is_word & is_longer)
        starts &= ~matches(words, _SHOUTED)  # capitals throughout tell nothing
        starts |= matches(context, f".*{self._title}") & may_be_name
        starts |= is_greeted & (is_given | ~is_word) & (has_more | ends_phrase)
        # As in "Hi Siobhan, Nguyen will call".
        is_next = ~is_first & previous(starts & is_greeted, False) & matches(before, ", | and | & ")
        starts = is_possible & (starts | (is_next & ~is_word))

        is_name = starts
        for _ in range(_LONGEST - 1):
            is_name |= goes_on & previous(is_name, False)
        continues = goes_on & previous(is_name, False) & is_name
        opening = tf.where(is_name & ~continues, CUT, b"")
        closing = tf.where(is_name & ~following(continues, False), CUT, b"")
        return pieces.join(put(pieces.values, where, opening + words + closing), text)
