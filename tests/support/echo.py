"""The text stages around a stand-in for the network, which repeats what it is given."""

import tensorflow as tf

from nmt_model.text.assembly import DocumentWriter, Translations
from nmt_model.text.documents import DocumentReader
from nmt_model.text.language_pair import LanguagePair, TextPolicy
from nmt_model.tokenization.bpe import choose_alphabet, train_vocabulary
from nmt_model.tokenization.vocabulary import SLOT_PIECES

NO_REPAIRS = TextPolicy(recase=False, copy_edges=False)


class Echo:
    """Its alphabet is ASCII and the characters of `known`."""

    def __init__(self, source="en", target="es", known="", policy=NO_REPAIRS, word_forms=()):
        texts = [" ".join(map(str, range(10))) + " the dog"] * 9
        alphabet = choose_alphabet(texts, limit=100) | set(known)
        vocabulary = train_vocabulary(texts, alphabet, 600)
        languages = LanguagePair(source, target, vocabulary, tuple(word_forms), policy)
        self._tokenizer = vocabulary.tokenizer()
        self._reader = DocumentReader(languages, self._tokenizer, 256)
        self._writer = DocumentWriter(languages, has_terms=False)

    def _parts(self, document):
        each = tf.range(tf.size(document.parts.sentence))
        if not len(each):
            return each, tf.constant([], tf.string)
        return each, self._tokenizer.detokenize(document.parts.runs.padded(each))

    def seen(self, row):
        """The parts that the model gets, with ¤ for a slot."""
        _, parts = self._parts(self._reader.take_apart(tf.constant([row])))
        slots = dict.fromkeys(map(ord, SLOT_PIECES), "¤")
        return [part.decode().strip().translate(slots) for part in parts.numpy()]

    def __call__(self, row, *translations):
        """The row put together from these translations of its parts, or else from the parts."""
        rows = tf.constant([row])
        document = self._reader.take_apart(rows)
        each, parts = self._parts(document)
        text = tf.constant(translations) if translations else parts
        parts = Translations(text, tf.fill(tf.shape(text), ""), each)
        return self._writer.put_together(document, parts, rows).numpy()[0].decode()
