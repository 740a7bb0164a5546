import pytest

from support.documents import VTT

TIMES = "1\n00:00:01,000 --> 00:00:02,000\n"


@pytest.mark.parametrize(
    ("cue", "script", "expected"),
    [
        ("I want\nto go.", {"I want to go.": "Quiero irme ya."}, "Quiero\nirme ya."),
        (
            "<i>I want</i>\n<i>to go.</i>",
            {"I want to go.": "Quiero ir."},
            "<i>Quiero</i>\n<i>ir.</i>",
        ),
        ("- Who?\n- Me.", {"Who?": "¿Quién?", "Me.": "Yo."}, "- ¿Quién?\n- Yo."),
        ("{\\an8}a <b>b</b>", {"a <g1>b</g1>": "<g1>B</g1> A"}, "{\\an8}<b>B</b> A"),
        ("Thank\nyou.", {"Thank you.": "Gracias."}, "Gracias."),
        ("aa\nbb", {"aa bb": "我想回家"}, "我想\n回家"),
        ("a -->\n42", {"a --> 42": "b --> 42"}, "b -->\n42"),
    ],
)
def test_a_cue_is_translated_whole_and_keeps_its_lines(convert, cue, script, expected):
    assert convert("a.srt", f"{TIMES}{cue}\n\n{TIMES}", script) == f"{TIMES}{expected}\n\n{TIMES}"


def test_cues_need_no_blank_line_between_them(convert):
    assert convert("a.srt", f"{TIMES}a\n{TIMES}b") == f"{TIMES}A\n{TIMES}B"


def test_a_translation_cannot_end_a_webvtt_cue(convert):
    cue = "WEBVTT\n\n00:01.000 --> 00:02.000\n"
    assert convert("a.vtt", f"{cue}a", {"a": "b --> <c"}) == f"{cue}b --&gt; &lt;c"


def test_webvtt_keeps_everything_but_the_cues(convert):
    head, cue = VTT.split("<v Ana>")
    assert convert("a.vtt", VTT) == f"{head}<v Ana>{cue.upper().replace('&AMP;', '&amp;')}"
