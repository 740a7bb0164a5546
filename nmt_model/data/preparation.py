"""From raw corpora to a vocabulary and shuffled records, without holding a corpus in memory."""

import dataclasses
import itertools
import random
from collections import Counter
from pathlib import Path
from typing import Any

from nmt_model.config import DataConfig, Settings
from nmt_model.data.encoding import vocabulary_texts
from nmt_model.data.prepared import FORMAT_VERSION, MANIFEST_FILE, Pair, PreparedData, write_pairs
from nmt_model.data.sources import Sources
from nmt_model.data.splitting import CleanCorpus, clean_and_split
from nmt_model.data.tags import learned_prefixes, tag_piece, untagged
from nmt_model.data.writing import RecordWriter
from nmt_model.errors import ConfigError, CorpusError
from nmt_model.storage.folders import new_folder, scratch_folder, write_manifest
from nmt_model.text.language_pair import LanguagePair, TextPolicy
from nmt_model.text.word_forms import learn_word_forms
from nmt_model.tokenization.bpe import (
    FIRST_LEARNED,
    MARKS,
    choose_alphabet,
    train_vocabulary,
)

_SAMPLE_BYTES = 40_000_000
_SAMPLE_PAIRS = 300_000
_MAX_UNKNOWN_LETTER_SHARE = 0.003


def describe_origin(
    sources: Sources, settings: Settings, languages: LanguagePair | None = None
) -> dict[str, Any]:
    """All that prepared data depends on, so that a resumed run can tell if it has changed."""
    given = languages and languages.vocabulary.digest[:16]
    return {
        **sources.describe(),
        "data": dataclasses.asdict(settings.data),
        "max_length": settings.model.max_length,
        "given_vocabulary": given,
    }


def prepare(
    sources: Sources,
    folder: str | Path,
    settings: Settings | None = None,
    given: LanguagePair | None = None,
) -> PreparedData:
    """Write prepared data to `folder`. Give a model's languages to keep its vocabulary."""
    settings = settings or Settings()
    if unknown := settings.data.weights.keys() - sources.named().keys():
        known = ", ".join(sources.named())
        raise ConfigError(f"there is a weight for {min(unknown)}, but the corpora are {known}")
    with new_folder(Path(folder)) as output, scratch_folder(output) as scratch:
        corpora, held_out = clean_and_split(sources, scratch, settings.data)
        if not (sample := _sample(corpora, settings.data.seed)):
            raise _nothing_left(sources, corpora)
        tags = sorted({tag for corpus in corpora for tag in corpus.tags})
        languages = (
            _extend_languages(sources, sample, given)
            if given
            else _learn_languages(sources, sample, tags, settings.data)
        )
        prefixes = learned_prefixes(
            languages.prefixes, tags, languages.vocabulary, settings.data.default_tag
        )
        languages = dataclasses.replace(languages, prefixes=prefixes)
        writer = RecordWriter(output, languages, sample, settings)
        written = [writer.write(corpus) for corpus in corpora]
        writer.write_dev(held_out["dev"])
        if not any(corpus.pairs for corpus in written):
            raise _nothing_left(sources, corpora)
        languages.save(output)
        for name, pairs in held_out.items():
            write_pairs(output / f"{name}.tsv", pairs)
        manifest = {
            "origin": describe_origin(sources, settings, given),
            "corpora": [dataclasses.asdict(corpus) for corpus in written],
            "held_out": {name: len(pairs) for name, pairs in held_out.items()},
            "checksums": writer.checksums,
        }
        write_manifest(output / MANIFEST_FILE, FORMAT_VERSION, manifest)
    return PreparedData.load(folder)


def _nothing_left(sources: Sources, corpora: list[CleanCorpus]) -> CorpusError:
    dropped = sum((corpus.dropped for corpus in corpora), Counter[str]())
    reasons = "; ".join(f"{reason}: {count}" for reason, count in dropped.items())
    names = ", ".join(map(str, sources.corpora))
    return CorpusError(f"{names}: no pair is left to train on ({reasons})")


def _sample(corpora: list[CleanCorpus], seed: int) -> list[Pair]:
    """A shuffled sample of bounded size, in which corpora count as they will in training."""
    size = sum(corpus.weight * corpus.path.stat().st_size for corpus in corpora)
    pairs = sum(corpus.weight * corpus.pairs for corpus in corpora)
    lightest = min(corpus.weight for corpus in corpora)
    scale = min(1 / lightest, _SAMPLE_BYTES / max(size, 1), _SAMPLE_PAIRS / max(pairs, 1))
    generator, sample = random.Random(seed), []
    for corpus in corpora:
        for pair in corpus:
            if repeats := int(corpus.weight * scale + generator.random()):
                sample += [untagged(pair)] * repeats
    generator.shuffle(sample)
    return sample


def _word_forms(sample: list[Pair]) -> list[str]:
    return learn_word_forms(source for source, _ in dict.fromkeys(sample))


def _learn_languages(
    sources: Sources, sample: list[Pair], tags: list[str], config: DataConfig
) -> LanguagePair:
    size = config.vocabulary_size - len(tags)
    alphabet = choose_alphabet(itertools.chain(*sample), limit=(size - FIRST_LEARNED) // 2)
    marks = () if config.lowercase else MARKS
    texts = vocabulary_texts(sample, alphabet, with_marks=bool(marks))
    vocabulary = train_vocabulary(texts, alphabet.union(marks), size, config.lowercase)
    vocabulary = vocabulary.with_tags(map(tag_piece, tags))
    forms = tuple(_word_forms(sample))
    policy = TextPolicy(recase=bool(forms))
    return LanguagePair(sources.source, sources.target, vocabulary, forms, policy)


def _extend_languages(sources: Sources, sample: list[Pair], given: LanguagePair) -> LanguagePair:
    """The given vocabulary, and the given word forms with those of the new text added."""
    letters = Counter(filter(str.isalpha, "".join(source for source, _ in sample)))
    unknown = Counter({k: n for k, n in letters.items() if k not in given.vocabulary.alphabet})
    is_same_source = given.source == sources.source
    if not is_same_source and unknown.total() > _MAX_UNKNOWN_LETTER_SHARE * letters.total():
        examples = " ".join(letter for letter, _ in unknown.most_common(5))
        raise ConfigError(
            f"the model's alphabet lacks letters of {sources.source} ({examples}), so it would "
            "copy words that hold them; train a new model instead of fine-tuning"
        )
    forms = _word_forms(sample) if given.policy.recase else []
    forms += given.word_forms if is_same_source or not forms else ()
    distinct = {form.lower(): form for form in forms}
    return dataclasses.replace(
        given, source=sources.source, target=sources.target, word_forms=tuple(distinct.values())
    )
