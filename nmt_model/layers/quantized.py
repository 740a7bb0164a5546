"""The encoder's products in int8. These ops run only where TensorFlow has oneDNN turned on.

Every scale is fixed at export, so that no row can affect another.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from nmt_model.config import ModelConfig
from nmt_model.layers.inference import FoldedTransformer, Weights
from nmt_model.tokenization.vocabulary import EOS, FIRST_LEARNED, PAD

_SAMPLES, _LONGEST_SAMPLE = 128, 32
_TINY = 1e-6


class Matrix(NamedTuple):
    """oneDNN takes one scale for a whole tensor, so a few large channels would leave the others
    few levels. The channels are evened out before the product and restored after it."""

    values: np.ndarray  # [inputs, outputs] int8, where 127 stands for 1
    before: np.ndarray  # [inputs] float32
    after: np.ndarray  # [outputs] float32
    reach: float  # evened inputs are clipped at this size


class _Recorder(FoldedTransformer):
    def __init__(self, config: ModelConfig, weights: Weights) -> None:
        super().__init__(config, weights)
        self.reaches: dict[str, np.ndarray] = {}

    def _times(self, rows: tf.Tensor, name: str) -> tf.Tensor:
        self.reaches[name] = np.abs(rows).max(axis=0)
        return super()._times(rows, name)


def quantize_encoder(config: ModelConfig, folded: dict[str, np.ndarray]) -> dict[str, Matrix]:
    """A model holds no text, so the ranges come from made-up sentences."""
    generator = np.random.default_rng(0)
    learned = len(folded["embedding"]) - FIRST_LEARNED
    # Earlier pieces are the more frequent ones.
    ids = FIRST_LEARNED + learned * generator.random((_SAMPLES, _LONGEST_SAMPLE)) ** 3
    left = generator.integers(1, _LONGEST_SAMPLE, (_SAMPLES, 1)) - np.arange(_LONGEST_SAMPLE)
    ids = np.select([left > 0, left == 0], [ids, EOS], PAD).astype(np.int32)
    recorder = _Recorder(config, {name: tf.constant(array) for name, array in folded.items()})
    recorder.encode(tf.constant(ids))
    del recorder.reaches["encoder_memory"]  # no later layer would dilute its error
    matrices: dict[str, Matrix] = {}
    for name, reaches in recorder.reaches.items():
        if name.endswith("/narrow"):  # its inputs come straight from `widen`, not restored
            before = 1 / matrices[name.replace("/narrow", "/widen")].after
        else:  # the weights take over half of the unevenness
            before = (reaches + _TINY) ** -0.5
        weights = folded[name] / before[:, None]
        after = np.abs(weights).max(axis=0) + _TINY
        values = np.rint(weights / after * 127).astype(np.int8)
        matrices[name] = Matrix(values, before, after, float((reaches * before).max()) + _TINY)
    return matrices


class QuantizedTransformer(FoldedTransformer):
    def __init__(self, config: ModelConfig, weights: Weights, matrices: dict[str, Matrix]) -> None:
        super().__init__(config, weights, uses_onednn=True)
        self._matrices = matrices

    def _times(self, rows: tf.Tensor, name: str) -> tf.Tensor:
        if name not in self._matrices:
            return super()._times(rows, name)
        product = tf.raw_ops.QuantizedMatMulWithBiasAndDequantize(
            **self._operands(rows, name), max_freezed_output=1.0, Toutput=tf.float32
        )
        return product * self._matrices[name].after

    def _widen(self, rows: tf.Tensor, block: str) -> tf.Tensor:
        if f"{block}/widen" not in self._matrices:
            return super()._widen(rows, block)
        return tf.raw_ops.QuantizedMatMulWithBiasAndReluAndRequantize(
            **self._operands(rows, f"{block}/widen"),
            max_freezed_output=self._matrices[f"{block}/narrow"].reach,
        ).out

    def _operands(self, rows: tf.Tensor, name: str) -> dict[str, object]:
        values, before, _, reach = self._matrices[name]
        low = 0.0  # after a ReLU, rows come as bytes already
        if rows.dtype != tf.quint8:
            low = -reach * 128 / 127
            rows = tf.quantization.quantize(
                rows * before, low, reach, tf.quint8, "MIN_FIRST"
            ).output
        return {
            "a": rows,
            # oneDNN keeps its rearranged copy of a constant, but not of a variable.
            "b": tf.constant(values, tf.qint8),
            # Makes up for the shift that made the rows unsigned.
            "bias": values.sum(axis=0).astype(np.float32) / 127 * low,
            "min_a": 0.0,
            "max_a": reach - low,
            "min_b": -1.0,
            "max_b": 1.0,
            "min_freezed_output": 0.0,
            "input_quant_mode": "SCALED",
        }
