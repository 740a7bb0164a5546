"""The network as a search sees it: a step function over one chunk of sentences."""

import dataclasses
from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.layers.stacks import LayerCache
from nmt_model.layers.sublayers import AttentionCache
from nmt_model.layers.transformer import Transformer
from nmt_model.runtime.graphs import Indirect
from nmt_model.runtime.private import onednn_softmax
from nmt_model.search.interface import Grid, Problem
from nmt_model.tokenization.vocabulary import BOS, EOS
from nmt_model.translation.fast.layers import Turned
from nmt_model.translation.fast.layouts import GatheredLayout, SentenceLayout, StepLayout
from nmt_model.translation.shortlist import Columns


class Context(NamedTuple):
    """What a step needs of each sentence. A single one has no padding, and so no bias."""

    memory: list[tuple[tf.Tensor | Turned, tf.Tensor]]  # each layer's source keys and values
    padding_bias: list[tf.Tensor]
    column_bias: list[tf.Tensor]


@dataclasses.dataclass(frozen=True)
class Steps:
    network: Transformer
    # oneDNN builds and keeps code for each number of rows, so it gets few different ones.
    encodes_with_onednn: bool = False
    decodes_with_onednn: bool = False

    def problem(
        self, sources: tf.Tensor, columns: Columns, caps: tf.Tensor, has_beams: bool = False
    ) -> Problem:
        """For padded ids [B, S]. Its tokens are column numbers."""
        network, config = self.network, self.network.config
        source = SentenceLayout(sources, config.heads, self.encodes_with_onednn)
        memory = network.encode(source)
        output_layer = network.embedding.output_layer(columns.ids, columns.ban)
        key_heads, size = (
            config.decoder_key_heads,
            None if columns.ban is None else len(columns.ban),
        )
        is_single = sources.shape[0] == 1
        # With one key head the cache is small, and copying it twice is the quicker way.
        is_indirect = has_beams and not is_single and key_heads > 1
        rounds = self.decodes_with_onednn and not is_single

        def step(
            tokens: tf.Tensor, position: tf.Tensor, cache: Any, context: Context, grid: Grid | None
        ) -> tuple[tf.Tensor, Any]:
            target = StepLayout(columns.as_ids(tokens), position, key_heads, rounds)
            if grid is not None:
                target.beams = GatheredLayout(target.padded(grid.cells), grid.rows, config.heads)
            if is_indirect:
                target.continue_from(cache.parents)
            rows, caches = self._decode(target, context, cache.rows if is_indirect else cache)
            rows.set_shape([target.ids.shape[0], config.width])
            logits = output_layer(rows)
            logits = target.unpadded(logits)
            for bias in context.column_bias:
                logits += bias if grid is None else tf.gather(bias, grid.sentences)
            prefixes = [(layer.prefix.keys, layer.prefix.values) for layer in caches]
            return logits, Indirect(
                tf.range(tf.size(tokens)), prefixes
            ) if is_indirect else prefixes

        layers = network.decoder.layers
        projected = [layer.cross_attention.project_memory(memory, source) for layer in layers]
        if has_beams:
            projected = [(Turned(tf.transpose(k, [0, 1, 3, 2])), v) for k, v in projected]
        context = Context(
            projected,
            *([] if bias is None else [bias] for bias in (source.padding_bias, columns.bias)),
        )
        # Rows that are gathered need one place to start from; the first step overwrites it.
        # No two are equal, or an optimiser could merge two gathers that then change in place.
        shape = tf.stack([tf.size(caps), key_heads, int(is_indirect), config.head_width])
        cache: Any = [
            (tf.fill(shape, float(number)), tf.fill(shape, number + 0.5))
            for number in range(len(layers))
        ]
        cache = Indirect(tf.zeros_like(caps), cache) if is_indirect else cache
        softmax = onednn_softmax if self.decodes_with_onednn else None
        return Problem(step, cache, context, caps, BOS, EOS, size, softmax)

    def attention(self, context: Context, targets: tf.Tensor) -> list[tf.Tensor]:
        """Each decoder layer's attention [B, H, T, S] to a problem's sources, in one full pass.

        Targets [B, T] are padded ids that start with `<bos>`. Row t is the step that takes token
        t as its input and writes token t + 1.
        """
        target = SentenceLayout(targets, self.network.config.heads, self.decodes_with_onednn)
        _, caches = self._decode(target, context, [()] * len(context.memory))
        return [cache.source.weights for cache in caches]

    def _decode(
        self, target: SentenceLayout | StepLayout, context: Context, prefixes: list[Any]
    ) -> tuple[tf.Tensor, list[LayerCache]]:
        caches = [
            LayerCache(AttentionCache(*prefix), AttentionCache(*of_source))
            for prefix, of_source in zip(prefixes, context.memory, strict=True)
        ]
        source = SentenceLayout.known_by(*context.padding_bias or [None])
        return self.network.decode(target, source, caches=caches), caches
