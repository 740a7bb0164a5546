import re

import pytest

from support.documents import DOCX, docx, members, run
from support.scripted import shout

BOLD = "<w:b/>"
TAB, NOTE = "<w:r><w:tab/></w:r>", '<w:r><w:footnoteReference w:id="1"/></w:r>'
START, END = '<w:bookmarkStart w:id="0"/>', '<w:bookmarkEnd w:id="0"/>'


def field(code, result):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{role}"/></w:r>' for role in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{separate}{run(result)}{end}"


def link(text):
    return f'<w:hyperlink w:anchor="a">{run(text, "<w:u/>")}</w:hyperlink>'


def text_box(text):
    return f"<w:r><w:pict><w:txbxContent><w:p>{run(text)}</w:p></w:txbxContent></w:pict></w:r>"


@pytest.mark.parametrize(
    ("source", "script", "expected"),
    [
        (
            run("the ") + run("red ", BOLD) + link("car"),
            {"the <g1>red</g1> <g3>car</g3>": "el <g3>coche</g3> <g1>rojo</g1>"},
            run("el ") + link("coche") + run(" ") + run("rojo", BOLD),
        ),
        (
            run("He") + "<w:proofErr/>" + run("llo", '<w:lang w:val="en-GB"/>'),
            {"Hello": "a < b"},
            run("a &lt; b"),
        ),
        (run("a", BOLD) + TAB + run("b", BOLD), shout, run("A", BOLD) + TAB + run("B", BOLD)),
        (run("a") + NOTE + run(" b"), {"a<!--x1--> b": "B<!--x1-->"}, run("B") + NOTE),
        (
            run("page ") + field("PAGE", "one"),
            {"page {x1}": "{x1} p"},
            field("PAGE", "one") + run(" p"),
        ),
        (
            run("a ") + field("HYPERLINK x", "b"),
            {"a <g1>b</g1>": "<g1>B</g1> A"},
            field("HYPERLINK x", "B") + run(" A"),
        ),
        (
            run("a ") + START + run("b") + END,
            {"a <g1>b</g1>": "<g1>B</g1> A"},
            START + run("B") + END + run(" A"),
        ),
        (
            run("E", BOLD) + run("nsure") + run(" ", BOLD) + run("it is r") + run("ight", BOLD),
            {"Ensure it is <g1>right</g1>": "A <g1>B</g1>"},
            run("A ") + run("B", BOLD),
        ),
        (text_box("a") + run("b"), shout, text_box("A") + run("B")),
    ],
    ids=range(9),
)
def test_formatting_follows_its_words(convert, source, script, expected):
    paragraph = "<w:p><w:pPr><w:jc/></w:pPr>{}</w:p>".format
    result = convert("a.docx", docx(paragraph(source)), script)
    assert members(result) == members(docx(paragraph(expected)))


def test_tables_and_headers_are_translated(convert):
    texts = re.findall(rb">([^<]+)</w:t>", b"".join(members(convert("a.docx", DOCX)).values()))
    assert texts[-2:] == [b"GOOD NIGHT.", b"MY HOUSE"]


def test_a_package_that_unpacks_too_far_is_refused(refusal, monkeypatch):
    monkeypatch.setattr("nmt_serving.formats.docx._MAX_UNPACKED_BYTES", 100)
    assert "unpacks to over 100 bytes" in refusal("a.docx", DOCX)
