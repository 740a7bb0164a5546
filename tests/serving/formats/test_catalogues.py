"""Gettext, XLIFF, JSON and Android."""

import io
import json
import re

import pytest
from babel.messages.pofile import read_po

from support.documents import ARB, PO, XLIFF_1, XLIFF_2


def messages(text):
    return {each.id: each for each in read_po(io.StringIO(text), abort_invalid=True) if each.id}


def test_po_fills_empty_translations_and_marks_them(convert):
    result = convert("a.pot", PO)
    books, greeting, thanks = messages(result).values()
    assert books.string == ("YOU HAVE %D BOOK.", "YOU HAVE %D BOOKS.")
    assert {"fuzzy", "c-format"} <= books.flags
    assert (greeting.string, greeting.fuzzy) == ('GOOD MORNING.\nSHE SAID "YES".\n', True)
    assert (thanks.string, thanks.fuzzy) == ("Mil gracias.", False)
    for line in ("Language: es", "charset=UTF-8", "nplurals=2; plural=(n != 1);"):
        assert f'{line}\\n"\n' in result
    assert result.endswith('#~ msgid "Old"\n#~ msgstr ""\n')
    assert convert("a.po", result, {}) == result


@pytest.mark.parametrize(
    ("language", "singular", "expected"),
    [
        ("ja", "%d cat", ("%D CATS",)),
        ("ru", "%d cat", ("%D CAT", "%D CATS", "%D CATS")),
        ("ru", "one cat", ("%D CATS",) * 3),  # the first form also serves 21
        ("fr", "one cat", ("ONE CAT", "%D CATS")),
        ("ar", "%d cat", ("%D CATS", "%D CAT", *["%D CATS"] * 4)),
        ("sw", "%d cat", ("%D CAT", "%D CATS")),
    ],
)
def test_po_gets_the_target_languages_plural_forms(convert, language, singular, expected):
    source = f'msgid "{singular}"\nmsgid_plural "%d cats"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    result = convert("a.po", source, language=language)
    assert re.findall(r'msgstr\[(\d)\] "(.*)"', result) == [
        (str(form), text) for form, text in enumerate(expected)
    ]
    assert f"nplurals={len(expected)};" in result


def test_po_keeps_escapes_that_its_parser_does_not_know(convert):
    source = (
        'msgid ""\nmsgstr "Language: es\\n"\n\n#| msgid "b"\nmsgid "\\033[1m a\u2028"\nmsgstr ""\n'
    )
    assert convert("a.po", source).endswith(
        '#, fuzzy\n#| msgid "b"\nmsgid "\\033[1m a\u2028"\nmsgstr "\\033[1M A "\n'
    )


def test_a_catalogue_for_another_language_is_refused(refusal):
    assert "into de, but the model writes es" in refusal("a.po", PO.replace("ge: ", "ge: de"))
    assert "into fr" in refusal("a.xlf", XLIFF_2.replace("srcLang", 'trgLang="fr" srcLang'))


def test_a_catalogue_in_the_source_language_is_a_template(convert):
    assert convert("a.po", PO.replace("ge: ", "ge: en_US")) == convert("a.pot", PO)


def test_xliff_1(convert):
    review = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
    expected = (
        XLIFF_1.replace('original="a"', 'original="a" target-language="es"')
        .replace('<target state="new"/>', f"<target {review}>GOOD NIGHT.</target>")
        .replace(
            "<note>",
            f'<target {review}>OPEN THE <g id="b">RED</g> DOOR &amp; CALL <x id="name"/>.'
            "</target>\n      <note>",
        )
    )
    assert convert("a.xlf", XLIFF_1) == expected
    assert convert("a.xml", expected, {}) == expected


def test_xliff_2(convert):
    assert convert("a.xlf", XLIFF_2) == (
        XLIFF_2.replace('srcLang="en"', 'srcLang="en" trgLang="es"')
        .replace("<segment>", '<segment state="translated" subState="nmt:needs-review">')
        .replace(
            "</source></segment>",
            '</source><target>OPEN THE <pc id="1">RED</pc> DOOR, <ph id="2"/>.</target></segment>',
        )
    )


@pytest.mark.parametrize(
    ("unit", "script", "expected"),
    [
        (
            '<source>a <bpt id="1">&lt;b></bpt>b<ept id="1">&lt;/b></ept></source>',
            {"a <g1>b</g1>": "<g1>B</g1> A"},
            '<bpt id="1">&lt;b></bpt>B<ept id="1">&lt;/b></ept> A',
        ),
        ("<source>a\n    b\nc</source>", {"a b\nc": "A\nC"}, "A\nC"),
        (
            '<seg-source><mrk mtype="seg">a;</mrk> <mrk mtype="seg">b</mrk></seg-source>',
            {"a;": "A;", "b": "B"},
            '<mrk mtype="seg">A;</mrk> <mrk mtype="seg">B</mrk>',
        ),
        ("<source><![CDATA[a <b>]]></source>", {"a <b>": "<b> A"}, "<![CDATA[<b> A]]>"),
        ('<source>a</source><target state="new">a</target>', {"a": "A"}, "A"),
        (
            '<source>a</source><seg-source><mrk mtype="seg" mid="1">a</mrk></seg-source>',
            {"a": "A"},
            '<mrk mtype="seg" mid="1">A</mrk>',
        ),
    ],
)
def test_xliff_inline_codes(convert, unit, script, expected):
    source = f"<xliff><file><body><trans-unit>{unit}</trans-unit></body></file></xliff>"
    assert f'"mt-suggestion">{expected}</target></trans-unit>' in convert("a.xlf", source, script)


def test_json_metadata_is_kept(convert):
    result = json.loads(convert("a.arb", ARB))
    assert (result["@@locale"], result["@books"]) == ("es", json.loads(ARB)["@books"])
    source = '{"a": {"message": "b", "description": "c"}, "d": {"description": "e"}, "d": "f"}'
    assert convert("a.json", source) == source.replace('"b"', '"B"').replace('"e"', '"E"').replace(
        '"f"', '"F"'
    )


@pytest.mark.parametrize(
    ("source", "row", "translation", "expected"),
    [
        ("can\\'t\\nsee", "can't\nsee", 'l\'a\n"b" & c', 'l\\\'a\\n\\"b\\" &amp; c'),
        ("\n  a\n  b\n", "a b", "@c", "\\@c"),
        ('"it\'s  a "', "it's  a", "b  c", '"b  c "'),
        ("a\\u0020", "a", "b", "b\\u0020"),
        ("\\uD83D\\uDE00 a", "😀 a", "😀 b", "😀 b"),
        (
            "a <xliff:g>b</xliff:g> <i>c</i>",
            "a {x1} <g2>c</g2>",
            "<g2>C</g2> {x1}",
            "<i>C</i> <xliff:g>b</xliff:g>",
        ),
        ('&lt;a href="x">a', '<a href="x">a', '"b" <a href="x">', '\\"b\\" &lt;a href="x"&gt;'),
        ("<![CDATA[a <b>c</b>]]>", "a <b>c</b>", "<b>d'e</b>", "<![CDATA[<b>d\\'e</b>]]>"),
    ],
)
def test_android_escapes(convert, source, row, translation, expected):
    file = '<resources><string name="a">{}</string></resources>'.format
    assert convert("strings.xml", file(source), {row: translation}) == file(expected)


def test_android_leaves_references_and_untranslatable_strings(convert):
    source = (
        '<resources><string name="a">@string/b</string><color name="c">red</color>'
        '<string-array name="d" translatable="false"><item>e</item></string-array>'
        '<string-array name="f"><item>?attr/g</item><item>h</item></string-array></resources>'
    )
    assert convert("strings.xml", source) == source.replace(">h<", ">H<")
