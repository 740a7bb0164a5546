"""Calling a bundle: in this process, or on a server over REST or gRPC."""

from nmt_serving.results import Aligned, Alternatives, Link, PairScore, Translation
from nmt_serving.translator import Translator

__all__ = ["Aligned", "Alternatives", "Link", "PairScore", "Translation", "Translator"]
