"""Word documents: the package, and which of its parts hold text."""

import io
import zipfile
import zlib
from collections.abc import Callable

from nmt_serving.formats import docx_paragraphs, xml_tree
from nmt_serving.formats.document import MAX_FILE_BYTES, Document, Splice

_CONTENT_TYPES = "[Content_Types].xml"
_TEXT_PARTS = ("main+xml", "header+xml", "footer+xml", "footnotes+xml", "endnotes+xml")
_MAX_UNPACKED_BYTES = 5 * MAX_FILE_BYTES


def read(document: Document) -> Callable[[], bytes]:
    members = _unpack(document)
    parts = {info.filename.lower(): data for info, data in members}
    if _CONTENT_TYPES.lower() not in parts:
        raise document.error(f"not a Word document: it has no {_CONTENT_TYPES}")
    _, types = _parse(document, _CONTENT_TYPES, parts[_CONTENT_TYPES.lower()])
    splices = {}
    for entry in types.children:
        name = entry.attributes.get("PartName", "").lstrip("/").lower()
        kind = entry.attributes.get("ContentType", "")
        if "word" in kind and kind.endswith(_TEXT_PARTS) and name in parts:
            splices[name], root = _parse(document, name, parts[name])
            docx_paragraphs.read(document, splices[name], root)
    if not splices:
        raise document.error("not a Word document: none of its parts holds Word's text")

    def write() -> bytes:
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for info, data in members:
                splice = splices.get(info.filename.lower())
                archive.writestr(info, splice.render().encode() if splice else data)
        return output.getvalue()

    return write


def _unpack(document: Document) -> list[tuple[zipfile.ZipInfo, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(document.data)) as archive:
            if sum(info.file_size for info in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise document.error(f"it unpacks to over {_MAX_UNPACKED_BYTES:,} bytes")
            return [(info, archive.read(info)) for info in archive.infolist()]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError):
        raise document.error(
            "not a readable DOCX file; it may be damaged, have a password, or be an older .doc"
        ) from None


def _parse(document: Document, name: str, data: bytes) -> tuple[Splice, xml_tree.Element]:
    if len(data) > MAX_FILE_BYTES:
        raise document.error(f"{name} is over {MAX_FILE_BYTES:,} bytes")
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise document.error(f"{name} is not UTF-8; save the document again in Word") from None
    return Splice(text), xml_tree.parse(document, text, f"{name}: ")
