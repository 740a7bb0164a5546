import collections
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from support.scripted import scramble


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# one {#id}\n\ntwo\n===\n", "# ONE {#id}\n\nTWO\n===\n"),
        ('see [it](a/b "c") <http://d.e> `f` $g$', 'SEE [IT](a/b "c") <http://d.e> `f` $g$'),
        ("a ![b *c*](d.png) e", "A ![B *C*](d.png) E"),
        ("[![b](c.svg)](d)", "[![B](c.svg)](d)"),
        ("[a], [a][] and [1]\n\n[a]: b\n[1]: c", "[A][a], [A][a] AND [1]\n\n[a]: b\n[1]: c"),
        ("- [x] a[^n]\n\n[^n]: b\n", "- [x] A[^n]\n\n[^n]: B\n"),
        ("> [!NOTE]\n> a b\n> c d  \n> e", "> [!NOTE]\n> A B\n> C D  \n> E"),
        ("a\\*b &lt;c&gt; snake_case &copy;", "A\\*B &lt;C&gt; SNAKE_CASE &copy;"),
        ("press <kbd>enter</kbd> <b>now</b>", "PRESS <kbd>enter</kbd> <b>NOW</b>"),
        ("a <script>b *c*</script> d <style> e", "A <script>b *c*</script> D <style> E"),
        ("<div>a\n<img\n\nb", "<div>a\n<img\n\nB"),
        ("*a <p>b</p> c*", "*A <p>B</p> C*"),
        ("put <name> here, <code> too\n\nb", "PUT <name> HERE, <code> TOO\n\nB"),
        ('<div translate="no">\n\na\n\n</div>\n\nb', '<div translate="no">\n\na\n\n</div>\n\nB'),
        ('!!! note "a"\n    b\n\n:::tip\nc\n:::', '!!! note "a"\n    B\n\n:::tip\nC\n:::'),
        ("a {{ b_c }} d {% if e %}f", "A {{ b_c }} D {% if e %}F"),
        ("a `{x1}` {x1} \\<g1>", "A `{x1}` {x1} \\<g1>"),
        ("---\ntitle: a\nurl: b\n---\nc", "---\ntitle: A\nurl: b\n---\nC"),
        ("---\ndescription: >-\n  a\n  b\nc: d\n---\n", '---\ndescription: "A B"\nc: d\n---\n'),
        (
            "+++\ntitle = 'a'\n[b]\ntitle = 'c'\n+++\n",
            "+++\ntitle = \"A\"\n[b]\ntitle = 'c'\n+++\n",
        ),
        ("---\ntitle: a: b\n---\nc", "---\ntitle: a: b\n---\nC"),
        ("---\rtitle: a\r---\r```\rb\r```\rc", "---\rtitle: A\r---\r```\rb\r```\rC"),
        ("---\nsome prose\n---\n", "---\nSOME PROSE\n---\n"),
    ],
)
def test_only_prose_is_translated(convert, source, expected):
    assert convert("a.md", source) == expected


@pytest.mark.parametrize(
    ("source", "script", "expected"),
    [
        (
            "*red* [car](u)",
            {"<g1>red</g1> <g3>car</g3>": "<g3>coche</g3> <g1>rojo</g1>"},
            "[coche](u) *rojo*",
        ),
        ("> aaa bbb\n> ccc", {"aaa bbb ccc": "uno dos - 1. tres"}, "> uno dos - 1.\n> tres"),
        ("one", {"one": "1. [a](b) *c* | d"}, "1\\. \\[a\\](b) \\*c\\* \\| d"),
        ("**a:** b", {"<g1>a:</g1> b": "<g1>注:</g1>文"}, "<strong>注:</strong>文"),
        ("a [b](c)", {"a <g1>b</g1>": "¡a!<g1>b</g1>"}, "¡a\\![b](c)"),
        ("---\ntitle: a\n---\n", {"a": "b: c"}, '---\ntitle: "b: c"\n---\n'),
        (
            "Go now.\nIt is very late.",
            {"Go now. It is very late.": "Vete ya de aquí. Es tarde."},
            "Vete ya de aquí.\nEs tarde.",
        ),
    ],
)
def test_a_translation_never_becomes_syntax(convert, source, script, expected):
    assert convert("a.md", source, script) == expected


PIECES = [
    *("one", "two words", "é", "*em*", "**a _b_ c**", "`x`", "[a *b*](u)", "![a](u)", "[r]"),
    *("<b>a</b>", "\\*", "&amp;", "~~a~~", "[](u)", "[`x`](u)", "<!-- c -->", "a\nb", "a  \nb"),
]


def tags(text):
    page = MarkdownIt().enable("strikethrough").render(text)
    return collections.Counter(re.sub(' alt="[^"]*"', "", tag) for tag in re.findall("<.*?>", page))


@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["", "> ", "- "]))
def test_any_paragraph_keeps_its_elements(convert, pieces, prefix):
    indent = prefix.replace("-", " ")
    source = f"{prefix}a {' '.join(pieces)}".replace("\n", f"\n{indent}") + "\n\n[r]: u\n"
    assert tags(convert("a.md", source, scramble)) == tags(source)
