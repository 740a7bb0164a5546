"""Checking a request row by row, so that one bad row never fails its neighbours."""

import tensorflow as tf

from nmt_model.text.strings import valid_utf8
from nmt_model.translation import contract


def require_limits(text: tf.Tensor) -> tf.Operation:
    """Only a request past the overall limits fails as a whole."""
    sizes = tf.strings.length(text)
    accepted = tf.reduce_sum(tf.cast(tf.where(sizes > contract.MAX_ROW_BYTES, 0, sizes), tf.int64))
    fits = (accepted <= contract.MAX_REQUEST_BYTES) & (tf.size(text) <= contract.MAX_REQUEST_ROWS)
    message = (
        f"a request may hold at most {contract.MAX_REQUEST_ROWS:,} rows and "
        f"{contract.MAX_REQUEST_BYTES:,} bytes; send it in several calls"
    )
    return tf.raw_ops.Assert(condition=fits, data=[message])


def check_text(text: tf.Tensor) -> tf.Tensor:
    """Each row's status."""
    is_too_long = tf.strings.length(text) > contract.MAX_ROW_BYTES
    with tf.control_dependencies([require_limits(text)]):
        short = tf.where(is_too_long, "", text)
    status = tf.where(valid_utf8(short) == short, contract.OK, contract.INVALID_UTF8)
    return tf.where(is_too_long, contract.TOO_LONG, status)


def check_options(widths: tf.Tensor, alphas: tf.Tensor, max_lengths: tf.Tensor) -> tf.Tensor:
    is_valid = (widths >= 1) & (widths <= contract.MAX_BEAM_WIDTH) & (max_lengths >= 0)
    is_valid &= (alphas >= 0) & (alphas <= contract.MAX_LENGTH_PENALTY)  # false for NaN
    return tf.where(is_valid, contract.OK, contract.INVALID_OPTION)


def first_fault(status: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
    return tf.where(status == contract.OK, other, status)


def accepted(text: tf.Tensor, status: tf.Tensor) -> tf.Tensor:
    """Refused rows become empty, and so pass through untouched."""
    return tf.where(status == contract.OK, text, "")
