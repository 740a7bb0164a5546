"""What the model is shown, and what comes back around a translation. No network runs here."""

import pytest

from nmt_model.text.language_pair import TextPolicy
from support.echo import Echo


@pytest.mark.parametrize(
    "span",
    [
        *("%,d", "%'d", "%#@files@", "%lld", "%1$@", "%<name>s", "%Y-%m-%d", "%1", "%n"),
        *("$1", "$NAME$", "$t(common.user)", "$(HOME)", ":number", ":sun:", "*|FNAME|*"),
        *("[[user]]", "{{{", "{{{raw}}}", "{% url a %}", "<%= name %>", "<x id='1'/>"),
        *(
            "--dry-run",
            "--level=high",
            "-v",
            "-rf",
            "getUserName",
            "StartPipelineExecution",
            "os.get_env",
            "run()",
            "__init__",
            "=>",
        ),
        *("$x^2 + y = 4$", r"$\alpha$", "$2 + 2 = 4$", r"\(a + b\)", "$$a + b$$", r"\textbf{x}"),
        *(r"C:\Program Files\My App\read me.txt", r"\\server\share", "docs/guide/install.md"),
        *("![](doc/plot.png)", "<https://example.com/a>", "A$300", "&lt;b&gt;", "km²", "-15"),
        *(".5", "$.99", "-.05", ".NET", ".gitignore", "1 1/2", "H<sub>2</sub>O", "x<sub>i</sub>"),
        *("+1 (415) 555-2671", "(555) 123-4567", "+44 20 7946 0958", "020 7946 0958"),
        '<span translate="no">The Green Table</span>',
        '<b class="big notranslate">The <b>Green</b> Table</b>',
        '<xliff:g id="n">the name</xliff:g>',
    ],
)
def test_a_span_is_one_slot_and_keeps_its_spaces(echo, span):
    row = f"Take {span} from here."
    assert echo.seen(row) == ["Take ¤ from here."]
    assert echo(row) == row


@pytest.mark.parametrize(
    ("row", "seen"),
    [
        ("I can`t come and I won`t pay.", ["I can't come and I won't pay."]),
        ("<Press any key to continue>", ["Press any key to continue"]),
        (
            "Use the <code> tag. Write a lot. End with </code> now.",
            ["Use the ¤ tag.", "Write a lot.", "End with ¤ now."],
        ),
        ("It is 5% off--a steal--so go.", ["It is 5% off--a steal--so go."]),
        ("Pay $5 now and $10 later.", ["Pay ¤ now and ¤ later."]),
        ("He or she, and/or they: yes", ["He or she, and/or they: yes"]),
        ("So 2 * 3 is a_b, or 2*x.", ["So 2 * 3 is ¤, or 2*x."]),
        ("Ask R&D about it", ["Ask R&D about it"]),
        ("<style>a <strong> b</style>Go home]]>", ["Go home"]),
        (r"We waited.\NNobody came.", ["We waited.", "Nobody came."]),
        ("First line%nSecond line", ["First line", "Second line"]),
        (r"Couldn\'t save the file.", ["Couldn't save the file."]),
        (
            "I don&#039;t know the uni&shy;versity caf&eacute;.",
            ["I don't know the university café."],
        ),
        ("```python\nGo home", ["Go home"]),
        ("![A badge](a.svg) A fast parser", ["A badge", "A fast parser"]),
        ("{% if a %}You won{% else %}You lost{% endif %}", ["You won", "You lost"]),
        ("Get {{#if a}}more{{else}}less{{/if}}", ["Get", "more", "less"]),
        ('<a href="/">home</a><a href="/a">help</a>', ["home", "help"]),
        ("Use 2<sup>n</sup> or 10<sup>-3</sup> of it", ["Use 2 or 10 of it"]),
        ("the 101st time", ["the ¤st time"]),
        ("Get 20%off...now", ["Get 20% off...now"]),
        ("Save &As", ["Save As"]),
        ("E&xit", ["Exit"]),
        ("un**believ**able and *so* __good__", ["unbelievable and so good"]),
        ("See [the guide](a/b-c), [it][ref] and [that].", ["See the guide, it and [that]."]),
        ("Water<sup>1</sup> is<!-- a --> wet[^2].", ["Water is wet."]),
        ('<a href="/">Home</a><a href="/a">About us</a>', ["Home", "About us"]),
        ("%s's new %s is ready.", ["¤: new ¤ is ready."]),
        ("We have 35 dogs (4) and 250 cats.", ["We have 35 dogs (¤) and ¤ cats."]),
        ("{n, plural, one {# file} other {# files of {who}}}", ["¤ file", "¤ files of ¤"]),
        (
            "{g, select,\n male {He has {n, plural, =0 {none} other {some}}}\n other {We do}\n}",
            ["He has", "none", "some", "We do"],
        ),
    ],
)
def test_what_the_model_sees(echo, row, seen):
    assert echo.seen(row) == seen


def test_the_syntax_of_a_message_stays_around_its_translated_branches(echo):
    row = "{n, plural, offset:1 =0 {None} one {# file} other {# files}}"
    expected = "{n, plural, offset:1 =0 {Nada} one {# archivo} other {# archivos}}"
    assert echo(row, "Nada", "\ue000 archivo", "\ue000 archivos") == expected


def test_escapes_come_back_as_the_row_wrote_them(echo):
    assert echo(r"Couldn\'t go", "N'a pas pu") == r"N\'a pas pu"
    assert echo("> A &amp; B&#39;s `a&b`", "A & <B> d'\ue000") == "> A &amp; &lt;B&gt; d&#39;`a&b`"
    assert echo("A & B", "A & <B>") == "A & <B>"


@pytest.mark.parametrize(
    ("source", "target", "row", "expected"),
    [
        ("en", "es", "It weighs 1,500 kg.", "It weighs 1\u00a0500 kg."),
        ("en", "es", "Pay A$300 or $1,234.50 now", "Pay A$300 or $1\u00a0234,50 now"),
        ("en", "es", "Take 1.5 or 1.25", "Take 1.5 or 1.25"),
        ("en", "de", "Take 1.5 kg or 1.25", "Take 1,5 kg or 1,25"),
        ("en", "de", "Take 1.5 or 1.250", "Take 1,5 or 1,250"),
        (
            "en",
            "de",
            "Use Python 3.11 and 802.11b at 2.4 GHz",
            "Use Python 3.11 and 802.11b at 2,4 GHz",
        ),
        ("en", "es", "Python 3.10 needs 1.5 GB", "Python 3.10 needs 1,5 GB"),
        ("en", "es", "Pay USD1,500 for 1.250L", "Pay USD1\u00a0500 for 1,250L"),
        ("en", "fr", "From 1,000-2,000 on 3.10.2020", "From 1\u00a0000-2\u00a0000 on 3.10.2020"),
        ("en", "es-MX", "It weighs 1,500.5 kg.", "It weighs 1,500.5 kg."),
        (
            "de",
            "en",
            "Es sind 1.500 oder 1,5 am 3.10.2020",
            "Es sind 1\u00a0500 oder 1.5 am 3.10.2020",
        ),
    ],
)
def test_a_number_reads_the_same_in_the_target_language(source, target, row, expected):
    assert Echo(source, target, word_forms=["take"])(row) == expected


@pytest.mark.parametrize(
    ("row", "seen"),
    [
        ("Dear John Baker,", ["Dear ¤,"]),
        ("Hi Siobhan, Nguyen will call you.", ["Hi ¤, ¤ will call you."]),
        ("Ask Mr. Green or Emily J. White today.", ["Ask Mr. ¤ or ¤ today."]),
        ("Best regards,\nMark", ["Best regards,"]),
        ("Mark Price", []),
        ("Dear Valued Customer,", ["Dear Valued Customer,"]),
        ("Mark All Read", ["Mark All Read"]),
        ("Save Changes", ["Save Changes"]),
        ("Will You Come", ["Will You Come"]),
        ("London", ["London"]),
        ("Dear John BAKER,", ["Dear ¤,"]),
        ("DEAR MARY GREEN, COME", ["DEAR ¤, COME"]),
        ("YOU WILL COOK", ["YOU WILL COOK"]),
        ("Hi Mom,", ["Hi Mom,"]),
        ("Olive Green Jacket", ["Olive Green Jacket"]),
        ("Posted by Emily Okafor", ["Posted by ¤"]),
        ("Christopher Columbus sailed by April 5.", ["Christopher Columbus sailed by April 5."]),
    ],
)
def test_names_are_told_from_labels(row, seen):
    words = "valued customer all read save changes you come best jacket"
    assert Echo(word_forms=words.split()).seen(row) == seen


def test_a_name_that_the_model_spaced_touches_its_opening_quote(echo):
    translation = '" \ue000" y ( \ue001) y "eso" \ue002'
    row = '"Emily White" and (Mark Price) and "that" Tom Baker'
    assert echo(row, translation) == '"Emily White" y (Mark Price) y "eso" Tom Baker'


def test_repairs_are_the_models_own_choice(echo):
    repairing = Echo(policy=TextPolicy(), word_forms=["go", "home"])
    assert repairing.seen('"GO HOME"') == ["Go home"]
    assert repairing('"GO HOME"', "Vete a casa.") == '"VETE A CASA"'
    assert echo.seen('"GO HOME"') == ['"GO HOME"']
    assert echo('"GO HOME"', "«Vete a casa».") == "«Vete a casa»."


@pytest.mark.parametrize(
    ("target", "row", "translation"),
    [
        ("es", "Gradually", "Poco a poco"),
        ("es", "Mediocre", "Así así"),
        ("es", "Made in America", "Hecho en EE. UU."),
        ("es", "Open till noon", "Abierto hasta las doce p. m."),
        ("de", "file", "Datei"),
    ],
)
def test_no_repair_harms_a_right_translation(target, row, translation):
    assert Echo(target=target, policy=TextPolicy())(row, translation) == translation


def test_spaces_between_sentences_are_the_targets():
    japanese = "猫です。犬を見てくださいほし"
    from_japanese, to_chinese = Echo("ja", "en", japanese), Echo("en", "zh")
    assert from_japanese("猫です。犬です。", "A cat.", "A dog.") == "A cat. A dog."
    assert from_japanese.seen("https://example.com/aで見てください。") == ["¤ で見てください。"]
    assert (
        to_chinese("A cat. I have 3 dogs.\nGo.", "猫。", "我有 3 只狗。", "走。")
        == "猫。我有3只狗。\n走。"
    )
