import dataclasses
import random

import numpy as np
import pytest
import regex

from nmt_model.config import PRESETS, TrainConfig
from nmt_model.data.augmentation import Augmenter
from nmt_model.data.batches import BatchStream
from nmt_model.data.cleaning import sentence_key
from nmt_model.data.encoding import PairMasker
from nmt_model.data.preparation import prepare
from nmt_model.data.prepared import PreparedData, stored_pairs, write_pairs
from nmt_model.data.sources import Sources
from nmt_model.errors import ConfigError, CorpusError, ModelError
from nmt_model.text.typography import SLOT
from nmt_model.tokenization.bpe import choose_alphabet, spell, train_vocabulary
from support.toy_language import make_pairs
from support.untrained import toy_vocabulary, untrained_model

TINY = PRESETS["tiny"]
CLEAN = [pair for pair in dict.fromkeys(make_pairs(900)) if not regex.search(r"\d", pair[0])]


def corpus(folder, name, pairs):
    write_pairs(folder / f"{name}.tsv", pairs)
    return folder / f"{name}.tsv"


def spelled(data, ids):
    return spell(data.languages.vocabulary.surfaces(), ids)


def test_every_pair_is_kept_or_counted_by_reason(tmp_path):
    dirty = [
        ("", "Solo."),
        ("Same.", "Same."),
        ("Hi.", "Lo miku vida lo bolo. " * 5),
        ("the cat " * 200, "lo miku " * 200),
        CLEAN[0],
        ("A DEV SENTENCE", "Otra."),
    ]
    dev = corpus(tmp_path, "dev", [("A dev sentence.", "Una.")])
    sources = Sources([corpus(tmp_path, "all", CLEAN + dirty)], dev=[dev])
    data = prepare(sources, tmp_path / "out", TINY.override({"data": {"test_size": 0}}))
    assert data.corpora[0].dropped == {
        "empty side": 1,
        "target copies the source": 1,
        "length ratio": 1,
        "over-long": 1,
        "duplicate": 1,
        "overlap with the dev set": 1,
    }
    kept = [(spelled(data, source), spelled(data, target)) for source, target in data.sample(10**6)]
    assert sorted(kept) == sorted(CLEAN)
    assert "dropped 1: duplicate" in data.report()


def test_no_source_sentence_is_in_two_sets(tmp_path):
    variants = [(source.upper().rstrip("."), f"{target} Otro.") for source, target in CLEAN]
    data = prepare(Sources([corpus(tmp_path, "all", CLEAN + variants)]), tmp_path / "out", TINY)
    train = {sentence_key(spelled(data, source)) for source, _ in data.sample(10**6)}
    dev, test = (
        {sentence_key(source) for source, _ in stored_pairs(data.folder / name)}
        for name in ("dev.tsv", "test.tsv")
    )
    assert min(map(len, (train, dev, test))) > 5
    assert len(train) + len(dev) + len(test) == len(train | dev | test) == len(CLEAN)


@pytest.fixture(scope="module")
def two_corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    asked = [(f"{source[:-1]}?", f"{target[:-1]}?") for source, target in CLEAN[300:600]]
    sources = Sources([corpus(folder, "told", CLEAN[:300]), corpus(folder, "asked", asked)])
    return prepare(sources, folder / "out", TINY.override({"data": {"weights": {"asked": 4}}}))


def test_corpora_are_mixed_by_weight(two_corpora):
    stream = BatchStream(two_corpora, TrainConfig(augmentation=0), 128, parts=6)
    texts = [spelled(two_corpora, row) for batch in stream.next_step() for row in batch.source]
    assert sum(text.endswith("?") for text in texts) / len(texts) == pytest.approx(0.8, abs=0.05)


def test_a_stream_goes_on_from_its_position_across_rounds(two_corpora, monkeypatch):
    monkeypatch.setattr("nmt_model.data.batches._ROUND_PAIRS", 300)

    def read(stream):
        return [batch.labels.tolist() for _ in range(6) for batch in stream.next_step()]

    first = BatchStream(two_corpora, TINY.train, 128, parts=2)
    read(first)
    assert first.position[0] > 0
    assert read(BatchStream(two_corpora, TINY.train, 128, 2, first.position)) == read(first)


def test_noise_changes_pieces_and_direction_but_never_the_text(two_corpora):
    def read(stream):
        batches = stream.next_step()
        sides = [[row for batch in batches for row in batch[side]] for side in (0, 1)]
        pairs = [
            tuple(spelled(two_corpora, row) for row in rows) for rows in zip(*sides, strict=True)
        ]
        return pairs, sum(map(np.count_nonzero, sides[1])) / len(pairs)

    known = {tuple(spelled(two_corpora, ids) for ids in pair) for pair in two_corpora.sample(10**6)}
    config = TrainConfig(augmentation=0, subword_dropout=0.3, reversed_pairs=0.5)
    stream = BatchStream(two_corpora, config, 128, parts=4)
    pairs, noisy_length = read(stream)
    assert all(pair in known or pair[::-1] in known for pair in pairs)
    assert sum(pair in known for pair in pairs) / len(pairs) == pytest.approx(0.5, abs=0.1)
    stream.begin_ending()
    pairs, plain_length = read(stream)
    assert set(pairs) <= known
    assert noisy_length > 1.15 * plain_length


def test_only_spans_on_both_sides_become_slots():
    (masked,) = PairMasker(toy_vocabulary().alphabet)(
        [("“Pay” 1,500 to {who} at 777 \ue001", "A {who} paga 1.500")]
    )
    assert masked == ('"Pay" \ue000 to \ue001 at 777 \ufffd', "A \ue001 paga \ue000")


def test_variants_are_seeded_and_keep_slots_paired():
    pairs = PairMasker(toy_vocabulary().alphabet)(make_pairs(1500))
    variants, again = (list(map(Augmenter(pairs, seed=1), pairs)) for _ in range(2))
    assert variants == again
    for source, target in variants:
        slots = regex.findall(SLOT, source)
        assert slots == sorted(set(slots)) == sorted(regex.findall(SLOT, target))
    assert any(not source.endswith(".") for source, _ in variants)
    assert any(regex.search(f"The {SLOT} ", source) for source, _ in variants)


def test_names_are_swapped_on_both_sides():
    names = ["Tom", "Ingrid", "Kwame", "Olga"]
    pairs = [
        (f"I see {name}.", f"Veo a {name}.") for name in random.Random(0).choices(names, k=300)
    ]
    augment = Augmenter(pairs, seed=0)
    variants = [augment(("I see Tom.", "Veo a Tom.")) for _ in range(100)]
    assert ("I see Olga.", "Veo a Olga.") in variants
    assert {(name, name) for name in names} & set(variants)


def test_mistakes_name_their_cause_and_leave_nothing(tmp_path):
    good, copies = corpus(tmp_path, "good", CLEAN), corpus(tmp_path, "copies", [("a b", "a b")])
    with pytest.raises(CorpusError, match=r"copies\.tsv: no pair is left.*copies the source"):
        prepare(Sources([copies]), tmp_path / "out", TINY)
    with pytest.raises(ConfigError, match=r"weight for news.*good"):
        prepare(
            Sources([good]), tmp_path / "out", TINY.override({"data": {"weights": {"news": 2}}})
        )
    russian = corpus(
        tmp_path, "russian", [(f"Привет, {source}", target) for source, target in CLEAN]
    )
    with pytest.raises(ConfigError, match="lacks letters of ru"):
        prepare(Sources([russian], "ru"), tmp_path / "out", TINY, untrained_model().languages)
    with pytest.raises(ModelError, match="already in use"):
        prepare(Sources([good]), tmp_path, TINY)
    with pytest.raises(ModelError, match="not prepared data"):
        PreparedData.load(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".tsv"}


def test_the_tutorial_preset_lower_cases(tmp_path):
    settings = dataclasses.replace(PRESETS["tutorial"], model=TINY.model)
    data = prepare(Sources([corpus(tmp_path, "all", CLEAN)]), tmp_path / "out", settings)
    assert all(spelled(data, target).islower() for _, target in data.sample(20))


def test_corpora_of_one_name_are_all_kept():
    paths = ["train-3.tsv", "a/train.tsv", "b/train.tsv", "train-4.tsv"]
    named = Sources(paths).named()
    assert list(named.values()) == paths
    assert (named["train-3"], named["train-4"]) == ("train-3.tsv", "train-4.tsv")


def test_a_corpus_in_the_wrong_direction_is_refused(tmp_path):
    pairs = [
        ("¿Dónde está la estación de tren?", "Where is the train station?"),
        ("Mañana vamos a comer con mis padres.", "Tomorrow we are having lunch with my parents."),
        ("No he podido abrir el archivo que me enviaste.", "I could not open the file you sent."),
    ]
    path = corpus(tmp_path, "backwards", pairs)
    with pytest.raises(CorpusError, match=r"reads as es to en, not en to es.*--columns 2,1"):
        prepare(Sources([path]), tmp_path / "out", TINY)
    assert list(Sources([path], "spa_Latn", "eng_Latn").read(path)) == pairs
    assert list(Sources([path], columns=("2", "1")).read(path)) == [pair[::-1] for pair in pairs]


def test_tags_become_prefixes_and_never_targets(tmp_path):
    tags = [">>a<< ", ">>a<< >>b<< ", ""]
    tagged = [(tags[n % 3] + source, target) for n, (source, target) in enumerate(CLEAN)]
    sources = Sources([corpus(tmp_path, "all", tagged)])
    data = prepare(sources, tmp_path / "out", TINY.override({"data": {"default_tag": "b"}}))
    assert data.languages.prefixes.text() == ">>b<<"
    seen = {spelled(data, source) for source, _ in data.sample(10**6)}
    assert not {f">>b<< {source}" for source, _ in CLEAN[::3]} & seen
    assert {f">>b<< {source}" for source, _ in CLEAN[1::3]} & seen
    assert set(data.dev_pairs()) < set(CLEAN)
    batches = BatchStream(data, TrainConfig(reversed_pairs=0.5), 128, parts=4).next_step()
    assert not any(">>" in spelled(data, row) for batch in batches for row in batch.labels)
    with pytest.raises(ConfigError, match="no line starts with >>c<<"):
        prepare(sources, tmp_path / "other", TINY.override({"data": {"default_tag": "c"}}))


def test_variants_teach_counts_and_glossary_terms():
    augment = Augmenter(make_pairs(1500), seed=0)
    variants = [augment(("The wolf helps 12 goats.", "Lo awuñ juva 12 méhés.")) for _ in range(400)]
    assert ("The wolf helps \ue000 goats.", "Lo awuñ juva \ue000 méhés.") in variants
    assert ("The awuñ helps 12 goats.", "Lo awuñ juva 12 méhés.") in variants
    numbers = [[regex.findall(r"\d+", side) for side in pair] for pair in variants]
    assert all(source == target for source, target in numbers)
    assert len({number for source, _ in numbers for number in source}) > 20


def test_a_common_short_number_is_one_piece_in_both_tokenizers():
    texts = ["room 17 of 1717, a17 and 170"] * 30 + ["room 42"]
    vocabulary = train_vocabulary(texts, choose_alphabet(texts, 100), 500)
    assert [piece for piece in vocabulary.pieces if regex.fullmatch(r"▁?\d\d+", piece)] == ["▁17"]
    ids = [vocabulary.tokenizer(portable).tokenize(texts[-2:])[0] for portable in (False, True)]
    np.testing.assert_array_equal(*ids)
    assert vocabulary.pieces.index("▁17") in ids[0]
