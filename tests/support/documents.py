"""A sample of each document format, and its structure as another parser than ours reads it."""

import collections
import csv
import io
import json
import re
import zipfile
from html.parser import HTMLParser
from xml.etree import ElementTree

import yaml
from babel.messages.pofile import read_po
from markdown_it import MarkdownIt

MARKDOWN = """\
---
title: Getting started
slug: start
---

# Getting started

Read the [installation guide](docs/install.md#linux "Guide") before you *open the door*, and
then run `make all` in the [project] folder. ![A red house](house.png)

> The dog is in the garden, and the cat is
> sleeping in the **old house**.

1. Close the window.
   - Wash your hands\\
     before dinner &amp; after.

| Name | Meaning |
|---|---|
| `a\\|b` | the first \\| the second |

    the dog = indented code

````text
The cat is here.
```
````

<p align="center">Good <b>morning</b></p>

[project]: https://example.com/the-project
"""
HTML = """\
<!DOCTYPE html>
<html lang="en">
<head><title>My house</title><style>p > a { color: red }</style></head>
<body>
  <!--[if mso]><p>Good night.</p><![endif]-->
  <p class=intro>Click <a href="/buy?a=1&amp;b=2"
     title="Buy it">the red button</a> in the <b>new</b>
     window &amp; wait.<br>Thank you.
  <p>We ate at <span translate="no">The Green Table</span> with <img src=a.png alt='A dog'> Tom.
  <input placeholder="Your name"><script>if (a < b) say("Good night.")</script>
</body>
</html>
"""
PO = """\
# A comment.
msgid ""
msgstr ""
"Language: \\n"
"Content-Type: text/plain; charset=CHARSET\\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"

#: a.c:1
#, c-format
msgid "You have %d book."
msgid_plural "You have %d books."
msgstr[0] ""
msgstr[1] ""

msgctxt "greeting"
msgid ""
"Good morning.\\n"
"She said \\"yes\\".\\n"
msgstr ""

msgid "Thank you."
msgstr "Mil gracias."

#~ msgid "Old"
#~ msgstr ""
"""
XLIFF_1 = """\
<?xml version="1.0" encoding="UTF-8"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
  <file source-language="en" datatype="plaintext" original="a"><body>
    <trans-unit id="1">
      <source>Open the <g id="b">red</g> door &amp; call <x id="name"/>.</source>
      <note>A note.</note>
    </trans-unit>
    <trans-unit id="2"><source>Good night.</source><target state="new"/></trans-unit>
    <trans-unit id="3"><source>Thank you.</source><target>Mil gracias.</target></trans-unit>
    <trans-unit id="4" translate="no"><source>The Green Table</source></trans-unit>
  </body></file>
</xliff>
"""
XLIFF_2 = """\
<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en">
  <file id="f"><unit id="1">
    <segment><source>Open the <pc id="1">red</pc> door, <ph id="2"/>.</source></segment>
    <ignorable><source> </source></ignorable>
    <segment state="final"><source>Thank you.</source><target>Mil gracias.</target></segment>
  </unit></file>
</xliff>
"""
JSON = """\
{ "Good night": "Good night.", "menu": {"items": ["She said \\"yes\\".", 1.0, null]},
  "hello" : "Hello {{name}}, it\\u2019s late.\\nGo home." }
"""
ARB = """\
{
  "@@locale": "en",
  "night": "Good night.",
  "books": "{n, plural, one {You have # book.} other {You have # books.}}",
  "@books": {"description": "How many books", "placeholders": {"n": {"type": "int"}}}
}
"""
ANDROID = """\
<?xml version="1.0" encoding="utf-8"?>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- A comment. -->
    <string name="app" translatable="false">The Green Table</string>
    <string name="save">Couldn\\'t save the <b>new</b> file.\\nTry again.</string>
    <string name="hello">Hello, <xliff:g id="name">%1$s</xliff:g> &amp; friends!</string>
    <string name="link"><![CDATA[Read the <a href="x">book</a>.]]></string>
    <string name="same">@string/save</string>
    <plurals name="books"><item quantity="one">%d book</item></plurals>
</resources>
"""
SRT = """\
1
00:00:01,000 --> 00:00:03,000
I want to go to the <i>library</i>
with my brother tomorrow.

2
00:00:04,000 --> 00:00:05,000 X1:10
- Where is the dog?
- In the garden.
"""
VTT = """\
WEBVTT - The title

NOTE This is a note
that goes on.

first cue
00:01.000 --> 00:03.000 line:0 align:start
<v Ana>I want to go to the library
with Tom &amp; Mary.
"""
CSV = 'id,text,note\n1,"Yes, sir.",Good night.\n2,Thank you,"a\nb"\n3,=A1+B1,\n'
TSV = 'id\ttext\tnote\n1\t"Stop," he said.\tGood night.\n'

WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"


def run(text, properties=""):
    properties = properties and f"<w:rPr>{properties}</w:rPr>"
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def docx(body, header=""):
    parts = {"document": ("document.main", "document", body), "header1": ("header", "hdr", header)}
    types = "".join(
        f'<Override PartName="/word/{name}.xml" ContentType="{_WORD_TYPE}.{kind}+xml"/>'
        for name, (kind, _, _) in parts.items()
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", f"<Types>{types}</Types>")
        archive.writestr("word/media/a.png", b"\x89PNG")
        for name, (_, root, content) in parts.items():
            xml = f'<w:{root} xmlns:w="{WORD_NAMESPACE}">{content}</w:{root}>'
            archive.writestr(f"word/{name}.xml", xml)
    return buffer.getvalue()


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


DOCX = docx(
    f"<w:p><w:pPr/>{run('Open the ')}{run('red', '<w:b/>')}{run(' door and read ')}"
    f'<w:hyperlink w:anchor="a">{run("the book", "<w:u/>")}</w:hyperlink>{run(".")}</w:p>'
    f"<w:tbl><w:tr><w:tc><w:p>{run('Good night.')}</w:p></w:tc></w:tr></w:tbl>",
    f"<w:p>{run('My house')}</w:p>",
)


class _Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found, self._name = collections.Counter(), None
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self._name = tag
        ignored = ("alt", "title", "placeholder", "lang")
        self.found[tag, *(pair for pair in attrs if pair[0] not in ignored)] += 1

    def handle_endtag(self, tag):
        self._name = None
        self.found[f"/{tag}"] += 1

    def handle_data(self, data):
        if self._name in ("code", "script", "style", "span"):
            self.found[data] += 1

    def handle_comment(self, data):
        self.found[data] += 1


def _html(data):
    return _Tags(data.decode()).found, data.count(b"\n")


def _markdown(data):
    _, front_matter, body = data.decode().split("---", 2)
    page = MarkdownIt().enable(["table", "strikethrough"]).render(body)
    return list(yaml.safe_load(front_matter)), _Tags(page).found, data.count(b"\n")


def _po(data):
    catalogue = read_po(io.StringIO(data.decode().replace("INTEGER", "2")), abort_invalid=True)
    return [(each.context, each.id, each.locations) for each in catalogue if each.id]


def _elements(data, ignored=()):
    def walk(element, path):
        name = element.tag.rpartition("}")[2]
        if name not in ignored:
            attributes = {k: v for k, v in element.items() if k in ("id", "name", "quantity")}
            text = "".join(element.itertext()) if name in ("source", "note") else ""
            yield path, name, str(attributes), text
            for child in element:
                yield from walk(child, f"{path}/{name}")

    return collections.Counter(walk(ElementTree.fromstring(data), ""))


def _keys(value):
    if isinstance(value, dict):
        return {key: item if key[1:] in value else _keys(item) for key, item in value.items()}
    return list(map(_keys, value)) if isinstance(value, list) else type(value)


def _cues(data):
    blocks = re.split(r"\n\n", data.decode().replace("\r", ""))
    return [(re.sub(r"(?s)(-->[^\n]*).*", r"\1", each), each.count("\n")) for each in blocks]


def _table(data, **dialect):
    rows = list(csv.reader(io.StringIO(data.decode(), newline=""), **dialect))
    return rows[0], [(row[0], *row[2:]) for row in rows]


def _docx(data):
    return {
        name: _elements(part, ("r",)) if name.startswith("word/") and "xml" in name else part
        for name, part in members(data).items()
    }


# name: content, structure
SAMPLES = {
    "a.md": (MARKDOWN.encode(), _markdown),
    "a.html": (HTML.encode(), _html),
    "a.pot": (PO.encode(), _po),
    "a.xlf": (XLIFF_1.encode(), lambda data: _elements(data, ("target",))),
    "a.xliff": (XLIFF_2.encode(), lambda data: _elements(data, ("target",))),
    "a.json": (JSON.encode(), lambda data: _keys(json.loads(data))),
    "a.arb": (ARB.encode(), lambda data: _keys(json.loads(data))),
    "strings.xml": (ANDROID.encode(), _elements),
    "a.srt": (SRT.encode(), _cues),
    "a.vtt": (VTT.encode(), _cues),
    "a.csv": (CSV.encode(), _table),
    "a.tsv": (TSV.encode(), lambda data: _table(data, delimiter="\t", quoting=csv.QUOTE_NONE)),
    "a.txt": (b"Good night.\n\n  Thank you.", lambda data: data.count(b"\n")),
    "a.docx": (DOCX, _docx),
}
