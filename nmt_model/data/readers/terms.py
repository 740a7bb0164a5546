"""Glossaries: corpora in which each source term has exactly one translation."""

from nmt_model.data.readers.columns import listing
from nmt_model.data.readers.corpus import read_pairs
from nmt_model.data.readers.files import ENCODING_ADVICE
from nmt_model.data.readers.paths import CorpusPath
from nmt_model.errors import CorpusError


def read_terms(
    path: CorpusPath, source: str, target: str, *, encoding: str | None = None
) -> dict[str, str]:
    """Target terms by source term. A row may repeat, but never with another translation."""
    try:
        pairs = list(read_pairs(path, source, target, encoding=encoding or "utf-8"))
    except CorpusError as error:
        # A caller that names no encoding has no option for one.
        advice = ENCODING_ADVICE if encoding else "save the glossary as UTF-8"
        raise CorpusError(str(error).replace(ENCODING_ADVICE, advice)) from None
    translations: dict[str, list[str]] = {}
    for term, translation in pairs:
        if not term or not translation:
            missing = target if term else source
            raise CorpusError(f"{path}: the term {term or translation!r} has no {missing} side")
        if translation not in translations.setdefault(term, []):
            translations[term].append(translation)
    # All at once, so that one edit of the file mends it.
    if conflicts := [
        f"{term!r} ({listing(found)})" for term, found in translations.items() if len(found) > 1
    ]:
        raise CorpusError(f"{path}: keep one translation for each of: {'; '.join(conflicts)}")
    return {term: found[0] for term, found in translations.items()}
