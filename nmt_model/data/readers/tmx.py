"""TMX translation memories, parsed as a stream of events so that no tree is ever built."""

import codecs
import re
from collections.abc import Iterator
from xml.parsers import expat

from nmt_model.data.readers.columns import Pair, Selection, listing
from nmt_model.data.readers.files import MAX_ROW_CHARACTERS, CorpusFile, reporting_failures
from nmt_model.data.readers.languages import closeness
from nmt_model.errors import CorpusError

CHUNK_SIZE = 1 << 16
INLINE_CODES = {"bpt", "ept", "it", "ph", "ut"}  # they hold the original file's markup, not text
# Marks where a <ph> stood, which is often a line break. XML cannot hold this character.
_GAP = "\0"
_GAP_BETWEEN_WORDS = re.compile(rf"(?<=[\w.,!?]){_GAP}+(?=\w)")


def read_tmx(file: CorpusFile, selection: Selection) -> Iterator[Pair]:
    units = _UnitParser(file)
    languages: set[str] = set()
    paired = False
    for line, segments in units.parse():
        source, target = (
            _segment(file, line, segments, language)
            for language in (selection.source, selection.target)
        )
        if not paired:
            paired = source is not None and target is not None
            languages.update(language for language, _ in segments)
        yield source or "", target or ""
    if languages and not paired:
        raise CorpusError(
            f"{file.name}: no unit has both {selection.source} and {selection.target}; "
            f"the languages are {listing(sorted(languages))}, so set --source and --target"
        )


def _segment(file: CorpusFile, line: int, segments: list[Pair], wanted: str) -> str | None:
    for fit in (2, 1):
        found = [segment for segment in segments if closeness(segment[0], wanted) == fit]
        if len(found) == 1:
            return found[0][1]
        if found:
            tags = listing([language for language, _ in found])
            raise file.error(
                line,
                f"the unit has several texts for {wanted} ({tags}); "
                "keep one, or give --source or --target with its region",
            )
    return None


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
        # XML declares its own encoding, which holds unless the caller names another.
        text = self.file.text()
        stream = self.file.stream if codecs.lookup(self.file.encoding).name == "utf-8" else text
        with reporting_failures(self.file.name), text:
            at_end = False
            while not at_end:
                try:
                    chunk = stream.read(CHUNK_SIZE)
                    at_end = not chunk
                    self.parser.Parse(chunk, at_end)
                except expat.ExpatError as error:
                    raise self.file.error(
                        error.lineno,
                        f"not valid XML: {expat.ErrorString(error.code)} "
                        "(if the file is in another encoding, name it with --encoding)",
                    ) from None
                except (ValueError, LookupError):  # wrong bytes, or an encoding that expat lacks
                    raise self.file.undecodable(self.parser.CurrentLineNumber) from None
                yield from self.finished
                self.finished.clear()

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
            if tag == "ph" and not self.code_depth:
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
