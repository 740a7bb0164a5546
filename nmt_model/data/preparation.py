"""From raw corpora to a vocabulary and shuffled TFRecords, without holding a corpus in memory."""

import dataclasses
import itertools
import random
from collections import Counter
from pathlib import Path
from typing import Any

from nmt_model.config import DataConfig, Settings
from nmt_model.data.augmentation import Pair
from nmt_model.data.encoding import vocabulary_texts
from nmt_model.data.prepared import FORMAT_VERSION, MANIFEST_FILE, PreparedData, write_pairs
from nmt_model.data.shards import ShardWriter
from nmt_model.data.sources import Sources
from nmt_model.data.splitting import Spool, clean_and_split
from nmt_model.errors import ConfigError, CorpusError
from nmt_model.storage.folders import new_folder, scratch_folder, write_manifest
from nmt_model.text.language_pair import LanguagePair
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
        spools, held_out = clean_and_split(sources, scratch, settings.data)
        if not (sample := _sample(spools, settings.data.seed)):
            raise _nothing_left(sources, spools)
        languages = (
            _extend_languages(sources, sample, given)
            if given
            else _learn_languages(sources, sample, settings.data)
        )
        writer = ShardWriter(languages.vocabulary, sample, settings)
        corpora = [writer.write(spool, output) for spool in spools]
        if not any(corpus.pairs for corpus in corpora):
            raise _nothing_left(sources, spools)
        languages.save(output)
        for name, pairs in held_out.items():
            write_pairs(output / f"{name}.tsv", pairs)
        manifest = {
            "origin": describe_origin(sources, settings, given),
            "corpora": [dataclasses.asdict(corpus) for corpus in corpora],
            "held_out": {name: len(pairs) for name, pairs in held_out.items()},
        }
        write_manifest(output / MANIFEST_FILE, FORMAT_VERSION, manifest)
    return PreparedData.load(folder)


def _nothing_left(sources: Sources, spools: list[Spool]) -> CorpusError:
    dropped = sum((spool.dropped for spool in spools), Counter[str]())
    reasons = "; ".join(f"{reason}: {count}" for reason, count in dropped.items())
    names = ", ".join(map(str, sources.corpora))
    return CorpusError(f"{names}: no pair is left to train on ({reasons})")


def _sample(spools: list[Spool], seed: int) -> list[Pair]:
    """A shuffled sample of bounded size, in which corpora count as they will in training."""
    size = sum(spool.weight * spool.path.stat().st_size for spool in spools)
    pairs = sum(spool.weight * spool.pairs for spool in spools)
    lightest = min(spool.weight for spool in spools)
    scale = min(1 / lightest, _SAMPLE_BYTES / max(size, 1), _SAMPLE_PAIRS / max(pairs, 1))
    generator, sample = random.Random(seed), []
    for spool in spools:
        for pair in spool:
            sample += [pair] * int(spool.weight * scale + generator.random())
    generator.shuffle(sample)
    return sample


def _word_forms(sample: list[Pair]) -> list[str]:
    return learn_word_forms(source for source, _ in dict.fromkeys(sample))


def _learn_languages(sources: Sources, sample: list[Pair], config: DataConfig) -> LanguagePair:
    size = config.vocabulary_size
    alphabet = choose_alphabet(itertools.chain(*sample), limit=(size - FIRST_LEARNED) // 2)
    marks = () if config.lowercase else MARKS
    texts = vocabulary_texts(sample, alphabet, with_marks=bool(marks))
    vocabulary = train_vocabulary(texts, alphabet.union(marks), size, config.lowercase)
    return LanguagePair(sources.source, sources.target, vocabulary, tuple(_word_forms(sample)))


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
    forms = _word_forms(sample) + list(given.word_forms if is_same_source else ())
    distinct = {form.lower(): form for form in forms}
    return LanguagePair(sources.source, sources.target, given.vocabulary, tuple(distinct.values()))
