"""Tags, such as `>>formal<<`, that stand before a corpus's source sentences to steer a model.

A line with several tags suits each of them, as a sentence that addresses nobody suits both forms
of address.
"""

import dataclasses
from collections.abc import Iterable

import regex

from nmt_model.errors import ConfigError
from nmt_model.text.language_pair import Prefixes
from nmt_model.tokenization.vocabulary import TAG, Vocabulary

_LEADING_TAGS = regex.compile(rf"(?:({TAG.pattern}) ?)+")


def split_tags(source: str) -> tuple[list[str], str]:
    """The names of the tags, and the sentence."""
    if source.startswith(">>") and (found := _LEADING_TAGS.match(source)):
        return [tag[2:-2] for tag in found.captures(1)], source[found.end() :]
    return [], source


def untagged(pair: tuple[str, str]) -> tuple[str, str]:
    return split_tags(pair[0])[1], pair[1]


def tag_piece(name: str) -> str:
    return f">>{name}<<"


def learned_prefixes(
    known: Prefixes, names: Iterable[str], vocabulary: Vocabulary, default: str | None
) -> Prefixes:
    """`known` with a corpus's tags. One that has no piece of its own is spelled as a word."""
    taught = {
        name: tag_piece(name) if tag_piece(name) in vocabulary.tags else f"{name}:"
        for name in sorted(names)
        if tag_piece(name) not in known.always
    }
    if default and default not in taught:
        raise ConfigError(f"default_tag is {default}, but no line starts with {tag_piece(default)}")
    # What a corpus teaches without a tag is what the model should then do by default.
    kept = known.default_tag if known.default_tag in taught else None
    return dataclasses.replace(known, tags=taught | known.tags, default_tag=default or kept)
