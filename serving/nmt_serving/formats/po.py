"""Gettext catalogues, read by polib. Only the lines of new translations and the header change."""

import functools
import itertools
import re
from collections.abc import Callable

import polib

from nmt_serving.formats.document import Document, Splice
from nmt_serving.formats.plural_forms import PluralForms, parse_forms, usual_forms

_STRINGS = r'[ \t]*"(?:[^"\\\n]|\\.)*"(?:\s*"(?:[^"\\\n]|\\.)*")*'
_TRANSLATION = rf"msgstr(?:\[\d+\])?{_STRINGS}"
_TRANSLATIONS = re.compile(rf"^[ \t]*{_TRANSLATION}(?:\s*{_TRANSLATION})*", re.MULTILINE)
_HEADER = re.compile(rf'(?:\s*#.*\n)*+\s*msgid[ \t]+""\s*(msgstr{_STRINGS})')
_FLAGS_PLACE = re.compile(r"^[ \t]*(?:(#,)|#\||msgctxt|msgid)", re.MULTILINE)
_CREDITS = {"translator-credits", "translator_credits", "Your names", "Your emails"}
# Gettext ends lines at LF alone, but polib at any of these too.
_OTHER_BREAKS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]|\r(?!\n)")
# An escape that polib does not resolve, such as \033.
_OTHER_ESCAPE = re.compile(r"\\\\([0-7ax])")


def read(document: Document) -> Callable[[], bytes]:
    try:
        # With a line feed at its end, the text cannot be taken for the name of a file.
        catalogue = polib.pofile(_OTHER_BREAKS.sub(" ", document.text) + "\n", encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        line = re.search(r"line (\d+)", str(error))
        raise document.error("not valid gettext PO", int(line[1]) if line else None) from None
    header = _HEADER.match(document.text)
    if not header and not catalogue:
        raise document.error("not valid gettext PO: it has no entries")
    document.needs_target = True
    if language := catalogue.metadata.get("Language", "").strip():
        document.declared_targets.add(language.partition("@")[0])
    return _Catalogue(document, catalogue, header).write


class _Catalogue:
    def __init__(
        self, document: Document, catalogue: polib.POFile, header: re.Match | None
    ) -> None:
        self._document, self._splice = document, Splice(document.text)
        self._metadata, self._header = catalogue.metadata, header
        self._has_new_text = self._has_plurals = False
        text = document.text
        lines = [0, 0, *(found.end() for found in re.finditer("\n", text))]
        starts = [*(lines[entry.linenum] for entry in catalogue), len(text)]
        for entry, (start, end) in zip(catalogue, itertools.pairwise(starts), strict=True):
            is_empty = not entry.msgstr and not any(entry.msgstr_plural.values())
            if is_empty and entry.msgid not in {"", *_CREDITS} and not entry.obsolete:
                self._add(entry, start, end)

    def _add(self, entry: polib.POEntry, start: int, end: int) -> None:
        document, splice = self._document, self._splice
        flags = _FLAGS_PLACE.search(splice.text, start, end)
        translations = _TRANSLATIONS.search(splice.text, start, end)
        if not flags or not translations:
            raise document.error("not valid gettext PO: no msgstr follows", entry.linenum or 1)
        self._has_new_text = True
        self._has_plurals |= bool(entry.msgid_plural)
        document.ask(entry.msgid)
        document.ask(entry.msgid_plural)
        if not entry.fuzzy:
            mark = "#, fuzzy," if flags[1] else f"#, fuzzy{document.newline}{flags[0]}"
            splice.replace(*flags.span(), lambda: mark)
        has_backslash = splice.text.find("\\\\", flags.start(), end) >= 0
        splice.replace(*translations.span(), lambda: self._translations(entry, has_backslash))

    def _translations(self, entry: polib.POEntry, has_backslash: bool) -> str:
        sources = {"msgstr": entry.msgid}
        if entry.msgid_plural:
            counts = self._plural_forms.numbers
            # "One file" is wrong for a form that also serves 21, as in Russian.
            has_number = re.search(r"[%{]", entry.msgid)
            sources = {
                f"msgstr[{form}]": entry.msgid
                if len(counts) > 1 and 1 in served and (has_number or max(served) == 1)
                else entry.msgid_plural
                for form, served in enumerate(counts)
            }
        text = self._document.newline.join(
            self._field(keyword, self._document.translation(source))
            for keyword, source in sources.items()
        )
        return text if has_backslash else _OTHER_ESCAPE.sub(r"\\\1", text)

    def _field(self, keyword: str, text: str) -> str:
        lines = re.findall(r".*\n|.+", text)
        quoted = [
            f'"{polib.escape(line)}"' for line in (lines if len(lines) == 1 else ["", *lines])
        ]
        return f"{keyword} {self._document.newline.join(quoted)}"

    @functools.cached_property
    def _plural_forms(self) -> PluralForms:
        document = self._document
        own = parse_forms(self._metadata.get("Plural-Forms", ""))
        # A template's rule, if it has one, is that of the source language.
        if forms := (document.declared_targets and own) or usual_forms(document.target) or own:
            return forms
        raise document.error(f"give the header the Plural-Forms of {document.target}")

    def write(self) -> bytes:
        document = self._document
        if self._has_new_text and (metadata := self._new_metadata()) != self._metadata:
            field = self._field("msgstr", "".join(f"{k}: {v}\n" for k, v in metadata.items()))
            if not self._header:
                header = document.newline.join(['msgid ""', field, "", ""])
                return document.encode(header + self._splice.render())
            self._splice.replace(*self._header.span(1), lambda: field)
        return document.encode(self._splice.render())

    def _new_metadata(self) -> dict[str, str]:
        document, metadata = self._document, dict(self._metadata)
        if not document.declared_targets:
            metadata["Language"] = document.target.replace("-", "_")
        if not document.is_in(metadata.get("Content-Type", "").partition("charset=")[2].strip()):
            metadata["Content-Type"] = f"text/plain; charset={document.encoding.upper()}"
        if self._has_plurals:
            metadata["Plural-Forms"] = self._plural_forms.header
        return metadata
