"""Calling a bundle: in this process, or on a server over REST or gRPC."""

from nmt_serving.translator import Alternatives, PairScore, Translation, Translator

__all__ = ["Alternatives", "PairScore", "Translation", "Translator"]
