"""Sentence pairs from corpus files in any supported format."""

from nmt_model.data.readers.corpus import read_pairs
from nmt_model.data.readers.paths import corpus_name, group_corpora
from nmt_model.data.readers.terms import read_terms

__all__ = ["corpus_name", "group_corpora", "read_pairs", "read_terms"]
