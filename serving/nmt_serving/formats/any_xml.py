"""A file named .xml, whose root element tells its format."""

from collections.abc import Callable

from nmt_serving.formats import android, xliff, xml_tree
from nmt_serving.formats.document import Document


def read(document: Document) -> Callable[[], bytes]:
    root = xml_tree.parse(document, document.text)
    return (xliff if root.name == "xliff" else android).read_tree(document, root)
