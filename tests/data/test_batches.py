from collections import Counter

import numpy as np
import pytest

from nmt_model.data.packing import in_buckets, in_shared_rows
from nmt_model.data.records import Records, end_to_end, write_records
from nmt_model.data.shortlists import learn_shortlist
from nmt_model.errors import ModelError
from nmt_model.tokenization.vocabulary import EOS, FIRST_TEXT


def random_pairs(count, longest):
    random = np.random.default_rng(0)
    lengths = random.integers(1, longest, (count, 2))
    return [tuple(random.integers(60_000, 70_000, n) for n in both) for both in lengths]


def sentences(row):
    return [tuple(ids[:-1]) for ids in np.split(row, np.flatnonzero(row == EOS) + 1)[:-1]]


@pytest.mark.parametrize("arrange", [in_buckets, in_shared_rows])
def test_batches_hold_every_pair_that_fits(arrange):
    pairs = random_pairs(500, 40)
    sides = [end_to_end(side) for side in zip(*pairs, strict=True)]
    batches = arrange(sides, 32, 32, np.random.default_rng(0))
    found = Counter(
        pair
        for batch in batches
        for rows in zip(*batch, strict=True)
        for pair in zip(*map(sentences, rows), strict=True)
    )
    assert found == Counter(tuple(map(tuple, p)) for p in pairs if max(map(len, p)) < 32)


def test_shared_rows_have_one_shape_and_little_padding():
    sides = [end_to_end([pair[0] for pair in random_pairs(3000, 40)])] * 2
    labels = np.stack([b.labels for b in in_shared_rows(sides, 512, 128, np.random.default_rng(0))])
    assert labels.shape[1:] == (4, 128)
    assert np.count_nonzero(labels) / labels.size > 0.95


def test_records_keep_ids_above_16_bits_and_notice_damage(tmp_path, monkeypatch):
    monkeypatch.setattr("nmt_model.data.records._SCAN_IDS", 37)
    pairs, path = random_pairs(50, 9), tmp_path / "train.ids"
    checksum = write_records(path, [[pair + pair[::-1] for pair in pairs]])
    np.testing.assert_equal(Records.open(path, checksum).pairs(), pairs)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(ModelError, match="checksum"):
        Records.open(path, checksum)


def test_a_large_vocabulary_gets_a_shortlist_too():
    size, random = 70_000, np.random.default_rng(0)

    class Large:
        def __len__(self):
            return size

        def writable(self):
            return np.arange(size) >= FIRST_TEXT

    words = random.choice(np.arange(FIRST_TEXT, size), (2, 2000), replace=False)
    table = learn_shortlist(
        [tuple(words[:, row]) for row in random.integers(2000, size=(5000, 6))], Large()
    )
    always = set(table[:FIRST_TEXT].flat)
    assert all(target in table[source] or target in always for source, target in words.T)
