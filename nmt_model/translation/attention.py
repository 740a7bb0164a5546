"""Links from a translation's tokens to the source's, read from the decoder's attention."""

import numpy as np
import tensorflow as tf

from nmt_model.text.alignment import LINKS_PER_TOKEN, pack_links
from nmt_model.tokenization.vocabulary import BOS, PAD

_SAME_TOKEN = 0.5  # added where a token was copied


def decoder_inputs(targets: tf.Tensor) -> tf.Tensor:
    """With one more step than in a search, which reads the last token."""
    return tf.pad(targets, [[0, 0], [1, 0]], constant_values=BOS)


def links_from(
    layers: list[tf.Tensor], sources: tf.Tensor, targets: tf.Tensor, letters: np.ndarray
) -> tf.Tensor:
    """Packed links [B], from each layer's attention [B, H, T + 1, prefix + S] to sources [B, S].

    Late layers look at a word's source while they write it, and early ones when they next read it.
    """
    depths = (
        np.linspace(0, 1, len(layers), dtype=np.float32)
        if layers[1:]
        else np.full(1, 0.5, np.float32)
    )
    by_layer = tf.reduce_mean(tf.stack(layers, axis=4), axis=1)[:, :, -tf.shape(sources)[1] :]
    writing = tf.reduce_sum(by_layer * depths, axis=3)
    reading = tf.reduce_sum(by_layer * depths[::-1].copy(), axis=3)
    weights = writing[:, :-1] + reading[:, 1:]  # [B, T, S]
    weights += tf.where(tf.equal(targets[:, :, None], sources[:, None, :]), _SAME_TOKEN, 0.0)
    # Attention rests on punctuation and on the end when it has nothing to look for.
    weights = tf.where(tf.gather(letters, sources)[:, None, :] > 0, weights, 0.0)
    weights = tf.pad(weights, [[0, 0], [0, 0], [0, LINKS_PER_TOKEN]])
    weights, positions = tf.math.top_k(weights, LINKS_PER_TOKEN)
    weights = tf.math.divide_no_nan(weights, tf.reduce_sum(weights, axis=2, keepdims=True))
    return pack_links(tf.gather(letters, targets), positions, weights, targets != PAD)
