"""Translators that follow a script, for testing what is built on top of a bundle."""

import re

from nmt_serving import Translator

_MARKER = re.compile(r"(</?g\d+>|<!--x\d+-->|\{x\d+\})")


class _Backend:
    def __init__(self, script):
        self.script, self.rows = script, []

    def call(self, signature, inputs):
        rows = [row.decode() for row in inputs["text"]]
        self.rows += rows
        return {
            "translation": [self.script(row).encode() for row in rows],
            "score": [0.0] * len(rows),
            "status": [b"ok"] * len(rows),
        }

    def close(self):
        pass


def scripted(script, target="es"):
    """`script` is a function of a row, or a table that must hold every row. See `.rows`."""
    backend = _Backend(script.__getitem__ if isinstance(script, dict) else script)
    manifest = {"source": "en", "target": target, "options": {"beam": {}}}
    translator = Translator(backend, manifest=manifest)
    translator.rows = backend.rows
    return translator


def shout(row):
    """Capitals show what was handed over."""
    pieces = _MARKER.split(row)
    return "".join(piece if at % 2 else piece.upper() for at, piece in enumerate(pieces))


def scramble(row):
    """Reverses the words and the markup, and adds characters that formats have to escape."""
    levels = [[]]
    for piece in _MARKER.split(row):
        if piece.startswith("</g") and _MARKER.fullmatch(piece):
            opening, *inner = levels.pop()
            levels[-1].append(f"{opening}{' '.join(reversed(inner))}{piece}")
        elif piece.startswith("<g") and _MARKER.fullmatch(piece):
            levels.append([piece])
        elif _MARKER.fullmatch(piece):
            levels[-1].append(piece)
        else:
            levels[-1] += (f"{word}ñ" for word in re.findall(r"\w+", piece))
    return "= " + " ".join(reversed(levels[0])) + " - 1. \"a\" & 'b', < c;"
