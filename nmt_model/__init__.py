"""Neural machine translation: corpora, the Transformer, training and search."""

from nmt_model.data.readers import read_pairs

__all__ = ["read_pairs"]
