"""From float weights to int8 ones. K counts a product's inputs, and N its outputs."""

from typing import NamedTuple

import numpy as np

from nmt_model.translation.fast.weights import Linear

SIGNED_LEVELS, UNSIGNED_LEVELS = 127, 255


class Inputs(NamedTuple):
    """What a product was seen to take."""

    peaks: np.ndarray  # [K], the largest magnitudes
    means: np.ndarray  # [K]


class Quantized(NamedTuple):
    kernel: np.ndarray  # [N, K] int8
    ranges: np.ndarray  # [N], the weight that 127 stands for
    bias: np.ndarray  # [N]


def input_steps(
    linear: Linear, seen: Inputs, levels: float, tied: np.ndarray | None = None
) -> np.ndarray:
    """[K]: how much of each input one whole number stands for, if its peak may take `levels`.

    A few inputs are far larger than the rest. Steps of their own move half of that unevenness
    into the weights (SmoothQuant, Xiao et al. 2023). Inputs with one number in `tied` share one.
    """
    # An input that hardly showed in the sample may still be as large as a usual one.
    peaks = np.maximum(seen.peaks, max(np.median(seen.peaks), 1e-6))
    strengths = np.sqrt(np.square(linear.kernel).mean(axis=1))
    steps = np.sqrt(peaks / np.maximum(strengths, 1e-3 * strengths.mean() + 1e-12))
    if tied is not None:
        largest = np.zeros_like(steps)
        np.maximum.at(largest, tied, steps)
        steps = largest[tied]
    return (steps * (peaks / steps).max() / levels).astype(np.float32)


def quantize(linear: Linear, seen: Inputs, steps: np.ndarray) -> Quantized:
    """For inputs that are counted in `steps`. The bias makes up for the rounding, on average."""
    kernel = linear.kernel.T * steps
    ranges = np.maximum(np.abs(kernel).max(axis=1), 1e-12)
    kernel *= (SIGNED_LEVELS / ranges)[:, None]
    rounded = np.rint(kernel)
    kernel -= rounded
    bias = kernel @ (seen.means / steps) * ranges / SIGNED_LEVELS
    bias += 0 if linear.bias is None else linear.bias
    return Quantized(np.ascontiguousarray(rounded, np.int8), ranges, bias.astype(np.float32))
