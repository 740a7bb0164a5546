"""From raw corpora to a vocabulary and shuffled TFRecords, without holding a corpus in memory."""

import dataclasses
import hashlib
import heapq
import itertools
import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex
import tensorflow as tf
from tqdm import tqdm

from nmt_model.config import Settings
from nmt_model.data import prepared
from nmt_model.data.augmentation import Augmenter, Pair
from nmt_model.data.cleaning import OVER_LONG, OVERLAP, Cleaner, sentence_key, tidy
from nmt_model.data.encoding import PairEncoder, PairMasker
from nmt_model.data.prepared import Corpus, PreparedData, stored_pairs, write_pairs
from nmt_model.data.sources import Sources
from nmt_model.errors import ConfigError, CorpusError
from nmt_model.storage import new_folder, scratch_folder, write_manifest
from nmt_model.text.language_pair import LanguagePair
from nmt_model.text.typography import SLOT
from nmt_model.text.vocabulary import FIRST_LEARNED, choose_alphabet, train_vocabulary
from nmt_model.text.word_forms import learn_word_forms

_SAMPLE_BYTES = 40_000_000
_SHARD_PAIRS = 50_000
_BLOCK_PAIRS = 2_000
_MAX_HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class _Spool:
    """A cleaned corpus, parked on disk."""

    name: str
    path: Path
    weight: float
    pairs: int
    dropped: Counter[str]


class _HeldOut:
    """The dev and test sets. All translations of one source sentence stay together."""

    def __init__(self, spools: list[_Spool], dev: list[Pair], settings: Settings) -> None:
        most = math.ceil(_MAX_HELD_OUT_SHARE * sum(spool.pairs for spool in spools))
        dev_size = 0 if dev else min(settings.data.dev_size, most)
        test_size = min(settings.data.test_size, most)
        self._dev_keys = {sentence_key(source) for source, _ in dev}
        # Keys are hashes, so the smallest are a random choice that no row order changes.
        keys = (sentence_key(pair[0]) for spool in spools for pair in stored_pairs(spool.path))
        smallest = heapq.nsmallest(dev_size + test_size, itertools.filterfalse(self._is_dev, keys))
        chosen = list(dict.fromkeys(smallest))
        dev_count = math.ceil(len(chosen) * dev_size / max(dev_size + test_size, 1))
        self._names = {key: "dev" if i < dev_count else "test" for i, key in enumerate(chosen)}
        self.sets: dict[str, list[Pair]] = {"dev": list(dev), "test": []}

    def _is_dev(self, key: int) -> bool:
        return key in self._dev_keys

    def remove_from(self, spool: _Spool) -> _Spool:
        def training_pairs() -> Iterator[Pair]:
            for pair in stored_pairs(spool.path):
                key = sentence_key(pair[0])
                if key in self._names:
                    self.sets[self._names[key]].append(pair)
                    spool.dropped[f"held out for {self._names[key]}.tsv"] += 1
                elif self._is_dev(key):
                    spool.dropped[OVERLAP] += 1
                else:
                    yield pair

        return _spool(
            spool.name,
            spool.path.with_suffix(".kept"),
            spool.weight,
            training_pairs(),
            spool.dropped,
        )


def _spool(
    name: str, path: Path, weight: float, pairs: Iterable[Pair], dropped: Counter[str]
) -> _Spool:
    counter = itertools.count()
    write_pairs(path, (pair for pair, _ in zip(pairs, counter, strict=False)))
    return _Spool(name, path, weight, next(counter), dropped)


def describe_origin(
    sources: Sources, settings: Settings, languages: LanguagePair | None = None
) -> dict[str, Any]:
    """All that prepared data depends on, so that a resumed run can tell if it has changed."""
    given = languages and hashlib.sha256(languages.vocabulary.definition.encode()).hexdigest()[:16]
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
    languages: LanguagePair | None = None,
) -> PreparedData:
    """Write prepared data to `folder`. Pass a model's `languages` to keep its vocabulary."""
    settings = settings or Settings()
    if unknown := settings.data.weights.keys() - sources.named().keys():
        known = ", ".join(sources.named())
        raise ConfigError(f"there is a weight for {min(unknown)}, but the corpora are {known}")
    with new_folder(Path(folder)) as output, scratch_folder(output) as scratch:
        origin = describe_origin(sources, settings, languages)
        spools, held_out = _clean_and_split(sources, scratch, settings)
        generator = random.Random(settings.data.seed)
        sample = _sample(spools, generator)
        if not sample:
            raise _nothing_left(spools)
        languages = _learn_languages(sources, sample, settings, languages)
        writer = _ShardWriter(output, languages, sample, settings, generator)
        corpora = [writer.write(number, spool) for number, spool in enumerate(spools)]
        if not any(corpus.pairs for corpus in corpora):
            raise _nothing_left(spools)
        languages.save(output)
        for name, pairs in held_out.items():
            write_pairs(output / f"{name}.tsv", pairs)
        manifest = {
            "origin": origin,
            "corpora": [dataclasses.asdict(corpus) for corpus in corpora],
            "held_out": {name: len(pairs) for name, pairs in held_out.items()},
        }
        write_manifest(output / prepared.MANIFEST_FILE, prepared.FORMAT_VERSION, manifest)
    return PreparedData.load(folder)


def _nothing_left(spools: list[_Spool]) -> CorpusError:
    dropped = sum((spool.dropped for spool in spools), Counter[str]())
    reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items())
    names = ", ".join(spool.name for spool in spools)
    return CorpusError(f"{names}: no pair is left to train on ({reasons})")


def _clean_and_split(
    sources: Sources, scratch: Path, settings: Settings
) -> tuple[list[_Spool], dict[str, list[Pair]]]:
    dev = [
        (tidy(source), tidy(target))
        for path in sources.dev
        for source, target in sources.read(path)
    ]
    cleaner = Cleaner(settings.data.max_length_ratio)
    spools = []
    for number, (name, path) in enumerate(sources.named().items()):
        cleaner.dropped = Counter()
        pairs = cleaner(tqdm(sources.read(path), f"reading {name}", leave=False, disable=None))
        weight = settings.data.weights.get(name, 1.0)
        spools.append(_spool(name, scratch / f"{number}.clean", weight, pairs, cleaner.dropped))
    held_out = _HeldOut(spools, [pair for pair in dev if all(pair)], settings)
    return [held_out.remove_from(spool) for spool in spools], held_out.sets


def _sample(spools: list[_Spool], generator: random.Random) -> list[Pair]:
    """A shuffled sample of bounded size, in which corpora count as they will in training."""
    size = sum(spool.weight * spool.path.stat().st_size for spool in spools)
    lightest = min(spool.weight for spool in spools)
    scale = min(1 / lightest, _SAMPLE_BYTES / max(size, 1))
    sample = []
    for spool in spools:
        for pair in stored_pairs(spool.path):
            sample += [pair] * int(spool.weight * scale + generator.random())
    generator.shuffle(sample)
    return sample


def _blocks(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    remaining = iter(pairs)
    while block := list(itertools.islice(remaining, _BLOCK_PAIRS)):
        yield block


def _learn_languages(
    sources: Sources, sample: list[Pair], settings: Settings, given: LanguagePair | None
) -> LanguagePair:
    word_forms = learn_word_forms(source for source, _ in dict.fromkeys(sample))
    if given:
        vocabulary = given.vocabulary
        if given.source == sources.source:
            word_forms = list(
                {form.lower(): form for form in [*word_forms, *given.word_forms]}.values()
            )
    else:
        size = settings.data.vocabulary_size
        alphabet = choose_alphabet(itertools.chain(*sample), limit=(size - FIRST_LEARNED) // 2)
        masked = itertools.chain.from_iterable(map(PairMasker(alphabet), _blocks(sample)))
        slots = regex.compile(f" ?{SLOT}")
        texts = (slots.sub("", side) for pair in masked for side in pair)
        vocabulary = train_vocabulary(texts, alphabet, size, settings.data.lowercase)
    return LanguagePair(sources.source, sources.target, vocabulary, tuple(word_forms))


class _ShardWriter:
    def __init__(
        self,
        folder: Path,
        languages: LanguagePair,
        sample: Sequence[Pair],
        settings: Settings,
        generator: random.Random,
    ) -> None:
        self._folder = folder
        self._generator = generator
        self._max_length = settings.model.max_length
        self._mask = PairMasker(languages.vocabulary.alphabet)
        self._augment = Augmenter(list(dict.fromkeys(sample)), settings.data.seed)
        self._encode = PairEncoder(languages.vocabulary)

    def write(self, number: int, spool: _Spool) -> Corpus:
        shards, pairs, tokens = [], 0, 0
        remaining = iter(
            tqdm(
                stored_pairs(spool.path),
                f"encoding {spool.name}",
                spool.pairs,
                leave=False,
                disable=None,
            )
        )
        while shard := list(itertools.islice(remaining, _SHARD_PAIRS)):
            self._generator.shuffle(shard)
            shards.append(f"train-{number:02d}-{len(shards):05d}.tfrecord")
            with tf.io.TFRecordWriter(str(self._folder / shards[-1])) as writer:
                for record, length in itertools.chain.from_iterable(
                    map(self._records, _blocks(shard))
                ):
                    writer.write(record)
                    pairs, tokens = pairs + 1, tokens + length
        if pairs < spool.pairs:
            spool.dropped[OVER_LONG] += spool.pairs - pairs
        return Corpus(spool.name, pairs, tokens, spool.weight, shards, dict(spool.dropped))

    def _records(self, block: list[Pair]) -> Iterator[tuple[bytes, int]]:
        """Each pair that fits the model, with the number of tokens that it has to predict."""
        masked = self._mask(block)
        variants = self._encode([self._augment(pair) for pair in masked])
        for plain, variant in zip(self._encode(masked), variants, strict=True):
            if self._fits(plain):
                rows = (*plain, *(variant if self._fits(variant) else plain))
                yield prepared.serialize(rows), len(plain[1]) + 1

    def _fits(self, pair: Sequence[Any]) -> bool:
        return max(map(len, pair)) < self._max_length  # one place is kept for <eos>
