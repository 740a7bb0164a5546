import keras
import tensorflow as tf
from numpy.testing import assert_allclose

from nmt_model.training.loss import token_losses


def test_loss_and_its_gradient_equal_the_library_ones():
    logits, labels = tf.random.stateless_normal([5, 9], [1, 2]) * 3, tf.constant([4, 0, 8, 3, 1])
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(logits)
        ours = token_losses(labels, logits, 0.1)
        theirs = keras.losses.categorical_crossentropy(tf.one_hot(labels, 9), logits, True, 0.1)
        theirs *= [1, 0, 1, 1, 1]
    assert_allclose(ours, theirs, atol=1e-5)
    assert_allclose(tape.gradient(ours, logits), tape.gradient(theirs, logits), atol=1e-5)
