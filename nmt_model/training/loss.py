"""Label-smoothed cross-entropy."""

from collections.abc import Callable

from keras import ops

from nmt_model.layers.layout import Tensor
from nmt_model.text.vocabulary import PAD


def token_losses(labels: Tensor, logits: Tensor, smoothing: float) -> Tensor:
    """The float32 loss of each of N labels under logits [N, V]; zero for padding.

    The gradient is written out, because passes over [N, V] are a large part of a step.
    """
    size = logits.shape[-1]
    cells = ops.arange(ops.shape(labels)[0]) * size + labels

    def at_labels(values: Tensor) -> Tensor:
        return ops.cast(ops.take(ops.reshape(values, [-1]), cells), "float32")

    @ops.custom_gradient
    def smoothed(logits: Tensor) -> tuple[Tensor, Callable[..., Tensor]]:
        probabilities = ops.softmax(logits)
        likelihood = at_labels(probabilities)
        mean = ops.matmul(logits, ops.full((size, 1), 1 / size, logits.dtype))[:, 0]
        spread = at_labels(logits) - ops.cast(mean, "float32")

        def gradient(upstream: Tensor) -> Tensor:
            flat = ops.reshape(probabilities - smoothing / size, [-1])
            at_label = ops.cast(likelihood - smoothing / size - (1 - smoothing), flat.dtype)
            errors = ops.reshape(ops.scatter_update(flat, cells[:, None], at_label), [-1, size])
            return errors * ops.cast(upstream[:, None], errors.dtype)

        return smoothing * spread - ops.log(likelihood + 1e-30), gradient

    return smoothed(logits) * ops.cast(ops.not_equal(labels, PAD), "float32")
