"""Label-smoothed cross-entropy, and the pull towards another prediction of the same tokens."""

from collections.abc import Callable

from keras import ops

from nmt_model.config import TrainConfig
from nmt_model.layers.base import Dropout
from nmt_model.layers.layout import Layout, Tensor
from nmt_model.layers.transformer import Transformer
from nmt_model.tokenization.vocabulary import PAD


def summed_loss(
    model: Transformer,
    source: Layout,
    target: Layout,
    labels: Tensor,
    dropout: Dropout,
    config: TrainConfig,
    teacher: Transformer | None = None,
) -> Tensor:
    """Over all tokens of a batch. `dropout` must drop other values at each call."""
    labels = ops.reshape(target.to_rows(labels), [-1])
    passes = [
        model.row_logits(source, target, dropout) for _ in range(1 + bool(config.consistency))
    ]
    losses = [token_losses(labels, logits, config.label_smoothing) for logits in passes]
    if teacher is not None:
        taught = teacher.row_logits(source, target, lambda rows: rows)
        losses = [
            (1 - config.teacher_share) * loss
            + config.teacher_share * _divergences(labels, taught, logits)
            for loss, logits in zip(losses, passes, strict=True)
        ]
    if config.consistency:
        losses += [
            config.consistency * _divergences(labels, *pair) for pair in (passes, passes[::-1])
        ]
    return ops.sum(sum(losses)) / len(passes)


def _divergences(labels: Tensor, guide: Tensor, logits: Tensor) -> Tensor:
    """Each row's KL divergence from a guide that gets no gradient; zero for padding."""
    wanted, found = (
        ops.log_softmax(ops.cast(values, "float32"))
        for values in (ops.stop_gradient(guide), logits)
    )
    return ops.where(labels == PAD, 0.0, ops.sum(ops.exp(wanted) * (wanted - found), axis=1))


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
