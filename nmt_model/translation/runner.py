"""A model's network in the chosen precision, with its weights, ready to run on chunks."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from nmt_model.model import Model
from nmt_model.runtime.graphs import without_onednn
from nmt_model.search.interface import Problem
from nmt_model.translation.chunks import map_chunks
from nmt_model.translation.fast.calibration import calibrate
from nmt_model.translation.fast.int8_leaves import Int8Leaves
from nmt_model.translation.fast.problems import Context, Steps
from nmt_model.translation.fast.store import WeightStore
from nmt_model.translation.fast.swapping import FloatLeaves, Leaves, with_leaves
from nmt_model.translation.options import EngineOptions
from nmt_model.translation.shortlist import Columns, Shortlist


class Runner(tf.Module):
    def __init__(self, model: Model, options: EngineOptions) -> None:
        super().__init__()
        self.config, self._options = model.network.config, options
        self._weights = WeightStore()
        # In int8, logits for the whole vocabulary cost less than picking columns does.
        table = None if options.exact or options.precision == "int8" else model.shortlist
        self._weights.put("shortlist", None if table is None else table.astype("int32"))
        self.shortlist = Shortlist(model.languages.vocabulary, table, self._weights)
        self.use_weights_of(model)

    def use_weights_of(self, model: Model) -> None:
        """Also for graphs that have been traced already, unless they are in int8."""
        precision = self._options.precision
        steps = Steps(
            with_leaves(model.network, self._leaves(model)),
            encodes_with_onednn=precision != "float32",
            decodes_with_onednn=precision == "int8",
        )
        self._weights.pack()
        self._steps: Callable[[], Steps] = lambda: steps  # hidden from the SavedModel

    def _leaves(self, model: Model) -> Leaves:
        options, vocabulary = self._options, model.languages.vocabulary
        if options.precision == "int8":
            prefix = model.languages.prefixes.text(options.formality)
            ids = vocabulary.tokenizer(options.portable).prefix_ids(prefix) if prefix else []
            return Int8Leaves(self._weights, calibrate(model.network, vocabulary, ids))
        return FloatLeaves(
            self._weights,
            None if self.shortlist.has_table else self.shortlist.written,
            has_bfloat16_encoder=options.precision == "bfloat16",
            is_portable=options.portable,
        )

    def map_chunks(
        self,
        run: Callable[[tf.Tensor], Any],
        lengths: tf.Tensor,
        empty: Any,
        spread: int = 1,
        single: bool = False,
    ) -> Any:
        """As `chunks.map_chunks`. Only a function that is run this way may use the network."""
        packed = self._weights.read()

        def chunk(chosen: tf.Tensor) -> Any:
            def with_weights() -> Any:
                with self._weights.opened(packed):
                    return run(chosen)

            return without_onednn(with_weights, empty)

        return map_chunks(chunk, lengths, empty, spread, single, self.shortlist.has_table)

    def problem(
        self, sources: tf.Tensor, columns: Columns, caps: tf.Tensor, has_beams: bool = False
    ) -> Problem:
        return self._steps().problem(sources, columns, caps, has_beams)

    def attention(self, context: Context, targets: tf.Tensor) -> list[tf.Tensor]:
        return self._steps().attention(context, targets)
