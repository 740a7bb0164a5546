"""What holds by construction, so for random weights too. All of it runs on exported bundles."""

import html
import math
import random
import re
import textwrap
from collections import Counter
from xml.etree import ElementTree

import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt_export.session import BundleSession
from nmt_model.translation import contract

pytestmark = pytest.mark.slow

SPANS = [
    "https://example.com/red-house?id=7&x=(a)",
    "www.example.org/a_b",
    "ana.maría+x@example.co.uk",
    "@some_one",
    "bbc.co.jp/news/world",
    "localhost:3000/red/cat",
    "../red/dog.cpp",
    r"C:\Users\Tom\a.txt",
    "<code>a < b and <i>cat</i></code>",
    '<span translate="no">The <b>Red</b> Cat</span>',
    "AB12CD",
    "%NAME%",
    "Dvor\u030ca\u0301k",
    "`x = “a  b”. Next`",
    "{name}",
    "{{user}}",
    "%1$d",
    "%(count)s",
    "${x}",
    "$t(red.cat)",
    ":number",
    "--dry-run",
    "$x^2 + y$",
    "&copy;",
    '<img src="a>b.png"/>',
    "👍🏽",
    "👨‍👩‍👧",
    "🇪🇸",
    "1️⃣",
    "Привет мир",
    "你好，世界",
    "Łukasz",
    "4800017736205",
    "<eos>",
    "\ue000",
    "\ue100",
    "\ufdd0",
    "▁",
]
WORDS = ["the", "cat", "sees", "a", "big", "red", "house", "and", "we", "like", "old", "dog"]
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
    "\n## ",
    "\u2028",
]
ROWS = 16


def sentence(generator, extras=(), longest=9):
    words = generator.choices(WORDS, k=generator.randint(2, longest))
    for extra in extras:
        words.insert(generator.randint(1, len(words)), extra)
    return " ".join(words).capitalize()[0] + " ".join(words)[1:] + generator.choice("..?!")


def with_pairs(generator, words, pair, depth=0):
    """The words, with pairs around random runs of them, which nest and cross sentences."""
    if depth > 2 or not words:
        return words
    start = generator.randrange(len(words))
    end = generator.randint(start + 1, len(words))
    opening, closing = pair(depth)
    inside = " ".join(with_pairs(generator, words[start:end], pair, depth + 1))
    rest = (
        with_pairs(generator, words[end:], pair, depth) if generator.random() < 0.6 else words[end:]
    )
    return [*words[:start], opening + inside + closing, *rest]


def prose(generator):
    extras = [[], [], ["{n}"], ["7"], ["1,500"], ["dog,"], ['"cat"'], ["👍"], ["Emily White"]]
    count = generator.randint(1, 3)
    return " ".join(sentence(generator, generator.choice(extras)) for _ in range(count))


def test_tags_change_no_word_and_stay_nested(translate):
    generator, numbers = random.Random(1), iter(range(10_000))

    def pair(_):
        name = f"g{next(numbers)}"
        return f'<{name} a="b">', f"</{name}>"

    plain = [prose(generator) for _ in range(ROWS)] + ["The cat sees a dog and " * 30]
    rows = [" ".join(with_pairs(generator, row.split(" "), pair)) for row in plain[:-1]]
    rows.append("<g0>" + "The <b>cat sees</b> a <i>dog and </i>" * 30 + "</g0>")
    tag = re.compile(r"</?(?:g\d+|b|i)\b[^<>]*>")
    for row, text, expected in zip(rows, translate(rows), translate(plain), strict=True):
        assert tag.sub("", text) == expected
        assert Counter(tag.findall(text)) == Counter(tag.findall(row))
        ElementTree.fromstring(f"<row>{''.join(tag.findall(text))}</row>")


def test_pairs_within_a_span_keep_what_they_hold(translate):
    held = [
        "<del>20</del><ins>15</ins>",
        "<b>$</b><i>25</i>",
        "<b>Emily</b> <i>White</i>",
        "A<b>B1</b>C",
    ]
    rows = [f"We like {{n}} and {span} a lot." for span in held]
    for span, text in zip(held, translate(rows), strict=True):
        assert span in text


def test_a_pair_that_ends_within_a_name_leaves_the_rest_to_the_next(translator):
    (row,) = translator.beam(["<b>Dear John</b> <i>Baker</i>, your order is ready."])
    assert "John</b> <i>Baker</i>" in row.text


def test_markdown_changes_no_word(translate):
    generator = random.Random(2)
    pairs = [("[", "](a/b_c.md#d)"), ("**", "**"), ("_", "_")]
    plain = [prose(generator) for _ in range(ROWS)]
    rows = [" ".join(with_pairs(generator, row.split(" "), pairs.__getitem__)) for row in plain]
    sign = re.compile(r"\]\(a/b_c.md#d\)|[\[*_]")
    for row, text, expected in zip(rows, translate(rows), translate(plain), strict=True):
        assert sign.sub("", text) == sign.sub("", expected)
        assert Counter(sign.findall(text)) == Counter(sign.findall(row + expected))


def test_entities_change_no_word_and_come_back_escaped(translate):
    plain = ['The cat & the dog don\'t see "José".', "We like R&D — a lot."]
    rows = [
        "The cat &amp; the dog don&#39;t see &quot;Jos&eacute;&quot;.",
        "We li&shy;ke R&amp;D &#x2014; a lot.",
    ]
    for text, expected in zip(translate(rows), translate(plain), strict=True):
        assert html.unescape(text).replace("&#x2014;", "—") == expected
        assert not re.search(r"[<>]|&(?!#?\w+;)", text)


def test_each_span_comes_back_once(translate):
    generator = random.Random(3)
    chosen = [generator.sample(SPANS, 4) for _ in range(ROWS)]
    chosen += [SPANS, [f"{{field{number}}}" for number in range(40)]]
    rows = ["We " + " ".join(f"{span} cat" for span in spans) for spans in chosen]
    for spans, text in zip(chosen, translate(rows), strict=True):
        assert {span: text.count(span) for span in spans} == dict.fromkeys(spans, 1)


def test_each_number_comes_back_as_often_and_no_other(translate):
    generator = random.Random(4)

    def number():
        digits = str(generator.randrange(10 ** generator.choice([1, 1, 2, 2, 3, 7])))
        return generator.choice(
            ["{0}", "{0}", "{0},", "({0})", "{0}th", "{0}%", "{0} and {0}"]
        ).format(digits)

    rows = [sentence(generator, [number() for _ in range(n % 5)]) for n in range(ROWS)]
    rows += ["We saw " + ", ".join(["7", "9", "80"] * 20), "I have twelve dogs and twenty cats."]
    rows += [joint.join(map(str, range(70_000, 70_060))) for joint in (" and a cat sees ", ",cat,")]
    for row, text in zip(rows, translate(rows), strict=True):
        assert Counter(re.findall(r"\d+", text)) == Counter(re.findall(r"\d+", row))


def test_unnumbered_fields_keep_their_order(translate):
    generator, fields = random.Random(5), ["%s", "%d", "%.2f", "{}", "%@", "%,d", "{:>4}"]
    rows = [sentence(generator, generator.sample(fields, 4)) for _ in range(ROWS)]
    rows += ["%s's %d is ready.", "The %s %d file was sent by %@."]
    field = re.compile("|".join(map(re.escape, fields)))
    for row, text in zip(rows, translate(rows), strict=True):
        assert field.findall(text) == field.findall(row)


def test_a_wrapped_paragraph_is_translated_whole_on_as_many_lines(translate):
    generator = random.Random(6)
    plain = [
        " ".join(f"We {' '.join(generator.choices(WORDS, k=19))}." for _ in range(1 + n % 2))
        for n in range(ROWS // 2)
    ]
    prefixes = generator.choices(["", "  ", "> ", "> > "], k=len(plain))
    endings = generator.choices(["\n", "\r\n"], k=len(plain))
    rows = [
        ending.join(prefix + line for line in textwrap.wrap(text, generator.randint(40, 72)))
        for text, prefix, ending in zip(plain, prefixes, endings, strict=True)
    ]
    found = zip(rows, prefixes, endings, translate(rows), translate(plain), strict=True)
    for row, prefix, ending, text, expected in found:
        lines = text.split(ending)
        assert len(lines) == len(row.split(ending)) > 1
        assert all(line.startswith(prefix) for line in lines)
        assert " ".join(line.removeprefix(prefix) for line in lines).split() == expected.split()


def test_layout_stays_and_each_line_is_translated_as_if_alone(translate):
    generator = random.Random(7)
    lines = [sentence(generator, longest=4).rstrip(".") for _ in LAYOUT]
    (text,) = translate(["".join(map("".join, zip(LAYOUT, lines, strict=True))) + " \n"])
    assert text == "".join(map("".join, zip(LAYOUT, translate(lines), strict=True))) + " \n"


def test_text_without_words_is_unchanged(translate):
    generator = random.Random(8)
    signs = [*" \t\r\n\u00a0!?-—…\"'()*_#0123456789🎉", "<b>", "</b>", ". ", ", "]
    rows = ["".join(generator.choices(signs, k=size)) for size in range(40)]
    assert translate(rows) == rows


def test_names_stay_as_written(translate):
    names = ["John Baker", "Emily White", "Mark Price", "Siobhan O'Neill", "Okonkwo Green"]
    frames = ["{}", "Dear {},", "Hi {}, we like it.", "Regards,\n{}", "From: {}", "{}, the king"]
    cases = [(name, frame.format(name)) for name in names for frame in frames]
    for (name, _), text in zip(cases, translate([row for _, row in cases]), strict=True):
        assert name in text


@settings(max_examples=25)
@given(st.lists(st.text(max_size=30) | st.binary(max_size=6), max_size=4))
@example([b"\xed\xa0\x80", b"\xc0\xaf", b"ok \xff", "\ud800", "a\x00b", "\ufeffHi"])
def test_any_row_gets_a_status_and_leaves_its_neighbours_alone(either, rows):
    *results, last = either.align([*rows, "The cat sees the dog."])
    assert last.text == either.align(["The cat sees the dog."])[0].text
    for row, result in zip(rows, results, strict=True):
        raw = row.encode(errors="surrogatepass") if isinstance(row, str) else row
        is_valid = raw.decode(errors="replace").encode() == raw
        assert (result.status == "invalid_utf8") != is_valid
        assert bool(result.text) == (is_valid and bool(raw))
        assert math.isfinite(result.score)


def test_a_sample_count_never_reaches_the_translation(translate):
    rows = [
        "{n, plural, one {# cat sees # dog} other {# cats}}",
        "{n, plural, =1 {We like 1 cat and <b>#</b> dog} other {12 cats}}",
        "{n, selectordinal, one {the #st cat} two {the #nd of 12} other {#th}}",
    ]
    kept = re.compile(r"#|\d+")
    for row, text in zip(rows, translate(rows), strict=True):
        assert Counter(kept.findall(text)) == Counter(kept.findall(row))


def test_no_jumble_of_markup_fails_or_changes_the_number_of_lines(either):
    generator = random.Random(9)
    bits = [*WORDS, *'*_[]<>&`\n"{}#.1', " ", " ", " ", "**", "<b>", "</b>", "<i>", "</i>", "<p>"]
    bits += [
        "](a)",
        "&amp;",
        "<!-- x -->",
        "{n, plural, one {",
        "} other {",
        "}}",
        "日",
        "Ann ",
        ". ",
    ]
    rows = ["".join(generator.choices(bits, k=generator.randint(1, 14))) for _ in range(150)]
    for row, result in zip(rows, either.align(rows), strict=True):
        for kept in ("\n", "<b>", "</b>", "<i>", "</i>", "<p>", "<!-- x -->"):
            assert result.text.count(kept) == row.count(kept), row
        for link in result.links:
            assert row[slice(*link.source)], row
            assert result.text[slice(*link.target)], row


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
        ("The Blue <b>Fox</b> and the ticket", ["incidencia", "⟦zorro⟧"]),
        ("Ticket", ["Incidencia"]),
        ("CLOSE THE TICKETS", ["INCIDENCIAS"]),
        ("We met at the Ticket Hall", []),
        ("Reply to Ticket", ["incidencia"]),
        ("we thank you\nTicket closed", ["incidencia"]),
        ("It is the IT desk.", ["⟦ti⟧"]),
    ],
)
def test_glossary_terms_are_literal_whole_words_longest_first(untrained, text, terms):
    for search in (untrained.greedy, untrained.nbest):
        translation = re.sub("</?b>", "", search([text])[0].text)
        if text.count(" ") > 1:  # random weights may put a term first, where it gets a capital
            translation = translation.replace("Incidencia", "incidencia")
        assert sorted(re.findall("⟦.*?⟧|(?i:incidencias?)", translation)) == terms


def test_a_term_does_not_run_from_one_row_into_the_next(untrained):
    results = untrained.greedy(["we saw Blue", " Fox ran", "Blue Fox"])
    assert ["⟦" in result.text for result in results] == [False, False, True]


def test_the_row_limit_is_exact(untrained):
    fits = "1" * contract.MAX_ROW_BYTES
    results = untrained.greedy([fits, fits + "1", "é" * 60_000])
    assert [(r.status, r.text) for r in results] == [
        ("ok", fits),
        ("too_long", ""),
        ("too_long", ""),
    ]


def test_options_are_checked_row_by_row(translator):
    results = translator.nbest(
        ["The cat sleeps on the bed."] * 7,
        beam_width=[0, 33, 2**40, 3, 3, 3, 12],
        length_penalty=[0.6, 0.6, 0.6, math.nan, -1, 0.6, 0],
        max_length=[0, 0, 0, 0, 0, -1, 0],
    )
    assert [(r.status, len(r)) for r in results[:6]] == [("invalid_option", 0)] * 6
    assert 5 < len(results[6]) <= 8
    scores = [entry.score for entry in results[6]]
    assert scores == sorted(scores, reverse=True)


def test_empty_and_oversized_requests(bundle):
    session = BundleSession(bundle)
    names = ("text", "translation", "beam_width", "length_penalty", "max_length")
    for signature in ("greedy", "beam", "align", "nbest", "score"):
        outputs = session.call(signature, {name: [] for name in names})
        assert list(outputs.values()) in ([[]] * 3, [[]] * 4)
    for rows in ([b"word " * 20_000] * 321, [b""] * (contract.MAX_REQUEST_ROWS + 1)):
        with pytest.raises(tf.errors.InvalidArgumentError, match="several calls"):
            session.call("beam", {"text": rows})
