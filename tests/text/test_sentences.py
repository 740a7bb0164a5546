import pytest
import tensorflow as tf

from nmt_model.text.sentences import SentenceSplitter


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Dr. Vega and J. K. Ruiz paid 3.50 euros. They left.", 2),
        ("Bring fruit, e.g. Gala apples. See Fig. 3 and No. 5.", 2),
        ("I said no. So did I. We left.", 3),
        ('"Stop!" he said. "Why?" She knew.', 3),
        ("Wait... what? The U.S. Army came at 5 p.m. today.", 2),
        ("It weighs 2 kg. or so, etc. and more. Take it.", 2),
        ("I went home. then I slept. it was late.", 3),
        ("Go home.[1] _It is late._ Sleep.", 3),
        ("hi there. ask mr. smith. how are you? fine", 4),
        ("IT IS TOM'S. MR. LEE CAME.", 2),
        ("1. First item\n   a) Second item\n| Name | Price |", 4),
        ("你好。再见！", 2),
    ],
)
def test_sentence_counts(text, sentences):
    pieces = SentenceSplitter("en-GB")(tf.constant([text]))
    values = [value.decode() for value in pieces.values.numpy()]
    assert "".join(values) == text
    assert len([value for value in values[::2] if value]) == sentences


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", ["Am 3. Oktober gibt es z. B. Kuchen.", "Er wurde 80.", "Dann ging er."]),
        ("deu_Latn", ["Sie sagte: „Geh.“", "Das ist der 2. Versuch."]),
        ("ru", ["Он родился в 1990 г. в Москве.", "А. С. Пушкин жил в г. Пскове, т. е. там."]),
        ("ja", ["これは猫です．", "「そうですか？」", "はい!", "犬です。"]),
        ("zh", ["他说：“你好。”", "再见！", "为什么？"]),
        ("ur", ["یہ بلی ہے۔", "وہ کتا ہے۔"]),
        ("ar", ["هل جاء د. أحمد؟", "نعم."]),
        ("hi", ["डॉ. शर्मा आए।", "वह गए॥", "ठीक है।"]),
    ],
)
def test_sentences_end_where_they_do_in_other_languages(language, sentences):
    text = ("" if language in ("ja", "zh") else " ").join(sentences)
    pieces = SentenceSplitter(language)(tf.constant([text])).values.numpy()
    assert [piece.decode() for piece in pieces[::2] if piece] == sentences
