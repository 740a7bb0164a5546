"""Whole files. Each format takes text out and puts it back; the bundle does the language work."""

from nmt_serving.formats.opening import translate_file

__all__ = ["translate_file"]
