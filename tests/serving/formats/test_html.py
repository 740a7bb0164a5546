import pytest

from support.scripted import scripted, shout


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<html><p>a", '<html lang="es"><p>A'),
        (
            "<html lang=en><p lang='en-GB'>a <i lang=fr>b</i>",
            "<html lang=es><p lang='es'>A <i lang=fr>b</i>",
        ),
        ("a <img alt=b title='c &amp; d' src=e> f", "A <img alt=\"B\" title='C &amp; D' src=e> F"),
        ("<textarea placeholder='a'>b</textarea>c", "<textarea placeholder='A'>b</textarea>C"),
        ("<pre>a<b>b</b></pre>c <code>d<br>e</code>", "<pre>a<b>b</b></pre>C <code>d<br>e</code>"),
        ("<p translate=no>a<p>b", "<p translate=no>a<p>B"),
        (
            "<li class='x notranslate'>a<img alt=b><li>c",
            "<li class='x notranslate'>a<img alt=b><li>C",
        ),
        (
            "<div translate=no>a <b translate=yes>b</b> c</div>",
            "<div translate=no>a <b translate=yes>B</b> c</div>",
        ),
        ("a &lt;b&gt; &nbsp;c &copy; d & e", "A &lt;B&gt; &nbsp;C &copy; D &amp; E"),
        ("{% if a %}b {{ c }}{% endif %}", "{% if a %}B {{ c }}{% endif %}"),
        ("<b>a<i>b</b>c</i> d &", "<b>A<i>B</b>C</i> D &amp;"),
        ("<p>\n  aa bb\n  cc\n</p>", "<p>\n  AA BB\n  CC\n</p>"),
    ],
)
def test_only_text_is_translated(convert, source, expected):
    assert convert("a.html", source) == expected


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        ("<p><b><i>a b</i></b></p>", ["a b"]),
        ("a\n   <a href=x><b>b </b></a>c <code>d</code>", ["a <g1>b</g1> c {x3}"]),
        ("<a href=a>home</a> | <a href=b>about us</a>", ["home", "about us"]),
        ("<span>See </span><span>Tom</span>", ["<g1>See</g1> <g3>Tom</g3>"]),
        ("<img src=a> a<sup>1</sup> b<br>c <i class=icon></i>", ["c", "a<!--x1--> b"]),
        ("<h2>a <a href=#a>#</a></h2>", ["a"]),
        ("uni&shy;versity don&#39;t", ["university don't"]),
    ],
)
def test_the_bundle_gets_whole_sentences_and_little_markup(convert, source, rows):
    translator = scripted(shout)
    convert("a.html", source, translator)
    assert translator.rows == rows


def test_text_agrees_with_the_encoding_that_the_page_declares(convert):
    page = "<meta charset={}>{}".format
    assert convert("a.html", page("utf-8", "Yes"), {"Yes": "Sí"}) == page("utf-8", "Sí")
    assert convert("a.html", page("latin1", "Yes"), {"Yes": "Sí"}) == page("latin1", "S&#237;")
    assert convert("a.html", b"Yes", {"Yes": "Sí я"}, encoding="cp1252") == b"S\xed &#1103;"


def test_a_translation_cannot_leave_its_attribute(convert):
    assert convert("a.html", '<img alt="a">', {"a": '"><b>'}) == '<img alt="&quot;&gt;&lt;b&gt;">'
