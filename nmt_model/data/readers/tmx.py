"""TMX translation memories, parsed as a stream of events so that no tree is ever built."""

import codecs
import dataclasses
import re
from collections.abc import Iterator
from xml.parsers import expat

from nmt_model.data.readers.columns import Pair, Selection, listing
from nmt_model.data.readers.files import MAX_ROW_CHARACTERS, CorpusFile, reporting_failures
from nmt_model.errors import CorpusError
from nmt_model.language_codes import closeness, parse

CHUNK_SIZE = 1 << 16
INLINE_CODES = {"bpt", "ept", "it", "ph", "ut"}  # they hold the original file's markup, not text
LONE_CODES = {"it", "ph", "ut"}
# Marks where a lone code stood, which is often a line break. XML cannot hold this character.
_GAP = "\0"
_GAP_BETWEEN_WORDS = re.compile(rf"(?<=[\w.,!?]){_GAP}+(?=\w)")
# XML forbids control characters, raw or by number, but translation tools write them.
_CONTROL = re.compile(
    r"[\x01-\x08\x0b\x0c\x0e-\x1f]"
    r"|&#(?:x0{0,4}(?:1[0-9a-f]|[0-8bcef])|0{0,4}(?:[0-8]|1[124-9]|2\d|3[01]));",
    re.IGNORECASE,
)
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_tmx(file: CorpusFile, selection: Selection) -> Iterator[Pair]:
    units = _UnitParser(file)
    languages: set[str] = set()
    paired = False
    for line, segments in units.parse():
        sources, targets = (
            _texts(file, line, segments, language)
            for language in (selection.source, selection.target)
        )
        if not paired:
            paired = bool(sources and targets)
            languages.update(language for language, _ in segments)
        source, *other_sources = sources or [""]
        target, *other_targets = targets or [""]
        yield source, target
        yield from ((source, other) for other in other_targets)
        yield from ((other, target) for other in other_sources)
    if languages and not paired:
        raise CorpusError(
            f"{file.name}: no unit has both {selection.source} and {selection.target}; "
            f"the languages are {listing(sorted(languages))}, so set --source and --target"
        )


def _texts(file: CorpusFile, line: int, segments: list[Pair], wanted: str) -> list[str]:
    """A unit's wordings in one language."""
    for fit in (2, 1):
        found = [segment for segment in segments if closeness(segment[0], wanted) == fit]
        if len(found) > 1 and len({parse(language) for language, _ in found}) > 1:
            tags = listing([language for language, _ in found])
            raise file.error(
                line,
                f"the unit has several texts for {wanted} ({tags}); "
                "keep one, or give --source or --target with its region",
            )
        if found:
            return list(dict.fromkeys(text for _, text in found if text.strip())) or [""]
    return []


class _UnitParser:
    """Yields each <tu> as its line number and its (language, text) segments."""

    def __init__(self, file: CorpusFile) -> None:
        self.file = file
        self.finished: list[tuple[int, list[Pair]]] = []
        self.segments: list[Pair] = []
        self.unit_line = self.unit_size = self.code_depth = 0
        self.language = ""
        self.pieces: list[str] | None = None  # None outside a <seg>
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity

    def parse(self) -> Iterator[tuple[int, list[Pair]]]:
        with reporting_failures(self.file.name):
            try:
                for chunk in self._chunks():
                    self.parser.Parse(chunk, not chunk)
                    yield from self.finished
                    self.finished.clear()
            except expat.ExpatError as error:
                if isinstance(chunk, bytes) and "\ufffd" in chunk.decode(errors="replace")[3:-3]:
                    raise self.file.undecodable(error.lineno) from None
                cause = f"not valid XML: {expat.ErrorString(error.code)}"
                raise self.file.error(error.lineno, cause) from None
            except (ValueError, LookupError):  # wrong bytes, or an encoding that expat lacks
                raise self.file.undecodable(self.parser.CurrentLineNumber) from None

    def _chunks(self) -> Iterator[str | bytes]:
        """With spaces for control characters. The last one is empty."""
        # XML declares its own encoding, which holds unless the caller names another. Expat gets
        # those bytes as they are, since Latin-1 turns each into one character and back.
        file = self.file
        with file.text() as named:
            is_declared = codecs.lookup(file.encoding).name == "utf-8"
            is_wide = is_declared and file.stream.peek(2).startswith(_UTF16_MARKS)
            encoding = "utf-16" if is_wide else "latin-1"
            text = dataclasses.replace(file, encoding=encoding).text() if is_declared else named
            held = ""
            while held or (held := text.read(CHUNK_SIZE)):
                chunk, held = held, text.read(CHUNK_SIZE)
                if held and (cut := chunk.rfind("&", -12)) > 0:  # keeps a reference whole
                    chunk, held = chunk[:cut], chunk[cut:] + held
                chunk = _CONTROL.sub(" ", chunk)
                yield chunk.encode("latin-1") if is_declared and not is_wide else chunk
            yield ""

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self.pieces is not None:
            self.code_depth += tag in INLINE_CODES
        elif tag == "tu":
            self.segments, self.unit_line, self.unit_size = [], self.parser.CurrentLineNumber, 0
        elif tag == "tuv":
            self.language = attributes.get("xml:lang") or attributes.get("lang", "")  # TMX 1.1
            if not self.language:
                raise self.file.error(self.parser.CurrentLineNumber, "<tuv> has no xml:lang")
        elif tag == "seg":
            self.pieces = []

    def _end(self, tag: str) -> None:
        if self.pieces is None:
            if tag == "tu":
                self.finished.append((self.unit_line, self.segments))
        elif tag in INLINE_CODES:
            self.code_depth -= 1
            if tag in LONE_CODES and not self.code_depth:
                self.pieces.append(_GAP)
        elif tag == "seg":
            text = _GAP_BETWEEN_WORDS.sub(" ", "".join(self.pieces)).replace(_GAP, "")
            self.segments.append((self.language, text))
            self.pieces = None

    def _text(self, text: str) -> None:
        if self.pieces is not None and not self.code_depth:
            self.pieces.append(text)
            self.unit_size += len(text)
            if self.unit_size > MAX_ROW_CHARACTERS:
                raise self.file.too_long(self.unit_line)

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self.file.error(
            self.parser.CurrentLineNumber,
            f"the XML entity {name!r} is not expanded; write its text in place",
        )
