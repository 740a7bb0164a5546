"""What holds by construction, so for random weights too. All of it runs on exported bundles."""

import math
import re

import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt_export.export import export
from nmt_export.session import BundleSession
from nmt_model.translation import contract
from nmt_model.translation.options import EngineOptions
from nmt_serving import Translator
from support.untrained import untrained_model

GLOSSARY = {
    "Blue Fox": "⟦zorro⟧",
    "Blue Fox Pro": "⟦pro⟧",
    "Fox Pro Max": "⟦max⟧",
    "C++": "⟦c⟧",
    "can": "⟦lata⟧",
    "a.*(b": r"⟦\1$0⟧",
    "Xbox 360": "⟦consola⟧",
    "Node.js server": "⟦node⟧",
    "O'Neil café": "⟦bar⟧",
}
SPANS = [
    "https://example.com/red-house?id=7&x=(a)",
    "www.example.org/a_b",
    "ana.maría+x@example.co.uk",
    "@some_one",
    "bbc.co.jp/news/world",
    "localhost:3000/red/cat",
    "../red/dog.cpp",
    r"C:\Users\Tom",
    "<code>a < b and <i>cat</i></code>",
    "AB12CD",
    "%NAME%",
    "Dvor\u030ca\u0301k",
    "`x = “a  b”. Next`",
    "{name}",
    "{{user}}",
    "{n, plural, one {# file} other {# files}}",
    "%1$d",
    "%(count)s",
    "${x}",
    "&nbsp;",
    "&#8212;",
    '<img src="a>b.png"/>',
    "👍🏽",
    "👨‍👩‍👧",
    "🇪🇸",
    "1️⃣",
    "Привет мир",
    "你好，世界",
    "Łukasz",
    "4800017736205",
    "1,234.50",
    "<eos>",
    "\ue000",
    "\ue100",
    "▁",
]
WORDS = st.sampled_from(["the", "cat", "sees", "a", "DOG", "Red", "house,", "now.", "why?", "Dr."])
PHRASES = st.lists(WORDS, min_size=2, max_size=5).map(lambda words: "we " + " ".join(words))
LAYOUT = [
    "\n",
    "\r\n",
    "\n\n",
    "\n  ",
    " \n\t",
    "\n- ",
    "\n  * ",
    "\n12. ",
    "\n> ",
    "\nB. ",
    "\n## ",
    "\u2028",
]
FEW = settings(max_examples=20)


@pytest.fixture(scope="module")
def untrained_bundle(tmp_path_factory):
    options = EngineOptions(glossary=GLOSSARY)
    return export(untrained_model(), tmp_path_factory.mktemp("untrained"), options)


@pytest.fixture(scope="module")
def untrained(untrained_bundle):
    return Translator.load(untrained_bundle)


@pytest.fixture(scope="module", params=["untrained", "translator"])
def either(request):
    return request.getfixturevalue(request.param)


def every_translation(translator, text):
    (alternatives,) = translator.nbest([text])
    results = [*translator.greedy([text]), *translator.beam([text]), *alternatives]
    assert all(math.isfinite(result.score) for result in results)
    assert alternatives[0].text == results[1].text
    return [result.text for result in results]


@FEW
@given(
    st.lists(st.tuples(st.sampled_from(SPANS), WORDS), max_size=8, unique_by=lambda pair: pair[0])
)
@example([(span, "cat") for span in SPANS])
@example([(f"{{field{number}}}", "and") for number in range(40)])
def test_each_span_comes_back_once(either, parts):
    text = "We " + " ".join(f"{span} {word}" for span, word in parts)
    for translation in every_translation(either, text):
        assert [translation.count(span) for span, _ in parts] == [1] * len(parts)


@FEW
@given(
    st.recursive(
        PHRASES,
        lambda inner: st.tuples(st.sampled_from(["b", "i", "em", "p"]), inner, inner).map(
            lambda parts: "<{0}>{1}</{0}> %s {2} %d".format(*parts)
        ),
        max_leaves=5,
    )
)
def test_tags_and_unnumbered_fields_keep_their_order(either, text):
    ordered = re.compile(r"</?(?:b|i|em|p)>|%s|%d")
    for translation in every_translation(either, text):
        assert ordered.findall(translation) == ordered.findall(text)


@FEW
@given(st.lists(st.tuples(st.sampled_from(LAYOUT), PHRASES), min_size=1, max_size=4))
def test_layout_stays_and_each_line_is_translated_as_if_alone(either, lines):
    text = "".join(layout + line for layout, line in lines) + " \n"
    for search in (either.greedy, either.beam):
        alone = search([line for _, line in lines])
        expected = "".join(layout + one.text for (layout, _), one in zip(lines, alone, strict=True))
        assert search([text])[0].text == expected + " \n"


@FEW
@given(st.text(" \t\r\n\u00a0.,!?-—…\"'()*#0123456789🎉"))
@example("")
def test_text_without_words_is_unchanged(either, text):
    assert set(every_translation(either, text)) == {text}
    assert either.beam([text])[0].status == "ok"


@settings(max_examples=40)
@given(st.lists(st.text(max_size=30) | st.binary(max_size=6), max_size=4))
@example([b"\xed\xa0\x80", b"\xc0\xaf", b"ok \xff", "\ud800", "a\x00b", "\ufeffHi"])
def test_any_row_gets_a_status_and_leaves_its_neighbours_alone(either, rows):
    for search in (either.greedy, either.beam):
        *results, last = search([*rows, "The cat sees the dog."])
        assert last.text == search(["The cat sees the dog."])[0].text
        for row, result in zip(rows, results, strict=True):
            raw = row.encode(errors="surrogatepass") if isinstance(row, str) else row
            is_valid = raw.decode(errors="replace").encode() == raw
            assert (result.status == "invalid_utf8") != is_valid
            assert bool(result.text) == (is_valid and bool(raw))
            assert math.isfinite(result.score)
    scores = either.score(rows, rows[::-1])
    assert all(math.isfinite(score.log_probability) for score in scores)


def test_a_very_long_sentence_loses_nothing(either):
    numbers = [str(number) for number in range(70_000, 70_060)]
    for joint in (" and the cat sees the dog with ", ",cat,"):
        (result,) = either.greedy([joint.join(numbers)])
        assert sorted(re.findall(r"700\d\d", result.text)) == numbers


def test_a_single_word_does_not_loop(untrained):
    for translation in every_translation(untrained, "spoon"):
        words = re.findall(r"[^\W\d_]+", translation.lower())
        assert re.search(r"\w", translation)
        assert len(words) == len(set(words))


def test_each_row_stops_at_its_own_cap(untrained):
    short, long = "Sit down.", "the cat sees the dog and " * 12
    (alone,), (beside, _) = untrained.greedy([short]), untrained.greedy([short, long])
    assert alone.status == "truncated"
    assert (beside.text, beside.score) == (alone.text, pytest.approx(alone.score, abs=1e-3))


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("I use Blue Fox.", ["⟦zorro⟧"]),
        ("Blue Fox Pro Max and Blue\u00a0Fox", ["⟦pro⟧", "⟦zorro⟧"]),
        ("Blue Foxes and SkyBlue Fox and `Blue Fox`", []),
        ("We like C++, not a.*(b or axx(b.", [r"⟦\1$0⟧", "⟦c⟧"]),
        ("An Xbox 360, an Xbox 3600 and a Node.js server", ["⟦consola⟧", "⟦node⟧"]),
        ("I can't open the can or Blue Fox's door", ["⟦lata⟧", "⟦zorro⟧"]),
        ("At O’Neil cafe\u0301 today", ["⟦bar⟧"]),
    ],
)
def test_glossary_terms_are_literal_whole_words_longest_first(untrained, text, terms):
    for translation in every_translation(untrained, text):
        assert sorted(re.findall("⟦.*?⟧", translation)) == terms


def test_a_term_does_not_run_from_one_row_into_the_next(untrained):
    results = untrained.greedy(["we saw Blue", " Fox ran", "Blue Fox"])
    assert ["⟦" in result.text for result in results] == [False, False, True]


def test_the_row_limit_is_exact(untrained):
    fits = "1" * contract.MAX_ROW_BYTES
    results = untrained.beam([fits, fits + "1", "é" * 60_000])
    assert [(r.status, r.text) for r in results] == [
        ("ok", fits),
        ("too_long", ""),
        ("too_long", ""),
    ]


def test_options_are_checked_row_by_row(untrained):
    results = untrained.nbest(
        ["The cat."] * 8,
        beam_width=[0, 33, 2**40, 3, 3, 3, 2, 12],
        length_penalty=[0.6, 0.6, 0.6, math.nan, -1, 0.6, 0.6, 0],
        max_length=[0, 0, 0, 0, 0, -1, 3, 0],
    )
    assert [(r.status, len(r)) for r in results[:6]] == [("invalid_option", 0)] * 6
    assert len(results[6]) == 2
    assert 5 < len(results[7]) <= 8
    assert len(results[6][0].text.split()) <= 3
    scores = [entry.score for entry in results[7]]
    assert scores == sorted(scores, reverse=True)


def test_empty_and_oversized_requests(untrained_bundle):
    session = BundleSession(untrained_bundle)
    names = ("text", "translation", "beam_width", "length_penalty", "max_length")
    for signature in ("greedy", "beam", "serving_default", "nbest", "score"):
        assert list(session.call(signature, {name: [] for name in names}).values()) in (
            [[]] * 3,
            [[]] * 4,
        )
    for rows in ([b"word " * 20_000] * 321, [b""] * (contract.MAX_REQUEST_ROWS + 1)):
        with pytest.raises(tf.errors.InvalidArgumentError, match="several calls"):
            session.call("beam", {"text": rows})
