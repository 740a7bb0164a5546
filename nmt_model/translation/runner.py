"""The network as a search sees it: a step function over one chunk of sentences."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from nmt_model.layers.stacks import LayerCache
from nmt_model.layers.sublayers import AttentionCache
from nmt_model.layers.transformer import Transformer
from nmt_model.model import Model
from nmt_model.runtime.graphs import without_onednn
from nmt_model.search.interface import Grid, Problem
from nmt_model.tokenization.vocabulary import BOS, EOS
from nmt_model.translation.chunks import map_chunks
from nmt_model.translation.fast.layouts import GatheredLayout, SentenceLayout, StepLayout
from nmt_model.translation.fast.swapping import FloatLeaves, with_leaves
from nmt_model.translation.fast.weights import WeightStore
from nmt_model.translation.options import EngineOptions
from nmt_model.translation.shortlist import Columns, Shortlist

# oneDNN builds and keeps code for each number of rows, so it gets few different ones.
_ONEDNN_ROW_MULTIPLE = 16


class _Context(NamedTuple):
    """What a step needs of each sentence. A single one has no padding, and so no bias."""

    memory: list[tuple[tf.Tensor, tf.Tensor]]  # each layer's source keys and values
    padding_bias: list[tf.Tensor]
    column_bias: list[tf.Tensor]


class Runner(tf.Module):
    def __init__(self, model: Model, options: EngineOptions) -> None:
        super().__init__()
        self.config, self._options = model.network.config, options
        self._weights = WeightStore()
        table = None if options.exact else model.shortlist
        self._weights.put("shortlist", None if table is None else table.astype("int32"))
        self.shortlist = Shortlist(model.languages.vocabulary, table, self._weights)
        self._row_multiple = 1 if options.precision == "float32" else _ONEDNN_ROW_MULTIPLE
        self.use_weights_of(model)

    def use_weights_of(self, model: Model) -> None:
        """Also for graphs that have been traced already."""
        is_halved = self._options.precision == "bfloat16"
        leaves = FloatLeaves(self._weights, self.shortlist.has_table, is_halved)
        fast = with_leaves(model.network, leaves)
        self._network: Callable[[], Transformer] = lambda: fast  # hidden from the SavedModel

    def map_chunks(
        self, run: Callable[[tf.Tensor], Any], lengths: tf.Tensor, empty: Any, **options: Any
    ) -> Any:
        """As `chunks.map_chunks`. Only a function that is run this way may use the network."""
        self._weights.read()
        return map_chunks(
            lambda chosen: without_onednn(lambda: run(chosen), empty), lengths, empty, **options
        )

    def _layout(self, ids: tf.Tensor) -> SentenceLayout:
        return SentenceLayout(ids, self.config.heads, self._row_multiple)

    def problem(self, sources: tf.Tensor, columns: Columns, caps: tf.Tensor) -> Problem:
        """For padded ids [B, S]. Its tokens are column numbers."""
        network, config, source = self._network(), self.config, self._layout(sources)
        memory = network.encode(source)
        output_layer = network.embedding.output_layer(columns.ids, columns.ban)
        key_heads = config.decoder_key_heads

        def step(
            tokens: tf.Tensor, position: tf.Tensor, cache: Any, context: _Context, grid: Grid | None
        ) -> tuple[tf.Tensor, Any]:
            beams = grid and GatheredLayout(grid.cells, grid.rows, config.heads)
            target = StepLayout(columns.as_ids(tokens), position, key_heads, beams)
            caches = [
                LayerCache(AttentionCache(*prefix), AttentionCache(*of_source))
                for prefix, of_source in zip(cache, context.memory, strict=True)
            ]
            known = SentenceLayout.known_by(*context.padding_bias or [None])
            rows = network.decode(target, known, caches=caches)
            logits = output_layer(tf.ensure_shape(rows, [tokens.shape[0], config.width]))
            for bias in context.column_bias:
                logits += bias if grid is None else tf.gather(bias, grid.sentences)
            return logits, [(layer.prefix.keys, layer.prefix.values) for layer in caches]

        layers = network.decoder.layers
        context = _Context(
            [layer.cross_attention.project_memory(memory, source) for layer in layers],
            *([] if bias is None else [bias] for bias in (source.padding_bias, columns.bias)),
        )
        empty = tf.zeros([tf.size(caps), key_heads, 0, config.head_width])
        return Problem(step, [(empty, empty)] * len(layers), context, caps, BOS, EOS)

    def attention(self, sources: tf.Tensor, targets: tf.Tensor) -> list[tf.Tensor]:
        """Each decoder layer's attention [B, H, T, S] to sources [B, S], in one full pass.

        Targets [B, T] are padded ids that start with `<bos>`. Row t is the step that takes token
        t as its input and writes token t + 1.
        """
        network, source = self._network(), self._layout(sources)
        caches = [LayerCache() for _ in network.decoder.layers]
        network.decode(self._layout(targets), source, network.encode(source), caches)
        return [cache.source.weights for cache in caches]
