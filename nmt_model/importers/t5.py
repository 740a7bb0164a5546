"""T5 1.0 and 1.1, and so Flan-T5."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from nmt_model.config import ModelConfig
from nmt_model.errors import ModelError
from nmt_model.importers import pieces
from nmt_model.importers.family import MAX_LENGTH, Direction, Family, attention_parts, layers
from nmt_model.language_codes import canonical, closeness, parse
from nmt_model.tokenization.unigram import UnigramVocabulary

_TASK = re.compile(r"translation_(\w+?)_to_(\w+)")


class T5(Family):
    NAME = "T5"
    UNUSED = r".*EncDecAttention\.relative_attention_bias\.weight"

    def direction(self, source: str | None, target: str | None) -> Direction:
        tasks = self.checkpoint.config.get("task_specific_params") or {}
        offered = [
            Direction(canonical(match[1]), canonical(match[2]), task["prefix"].strip())
            for name, task in tasks.items()
            if (match := _TASK.fullmatch(name))
        ]
        if not offered:
            return self._usual_direction(source, target)
        fitting = [
            direction
            for direction in offered
            if closeness(direction.source, source or direction.source)
            and closeness(direction.target, target or direction.target)
        ]
        if len(fitting) == 1:
            return fitting[0]
        pairs = ", ".join(f"{direction.source} to {direction.target}" for direction in offered)
        wanted = f"{source} to {target}" if source and target else f"from {source}"
        wanted = wanted if source else f"into {target}"
        problem = "; choose with --source and --target" if fitting else f", but not {wanted}"
        raise ModelError(f"{self.checkpoint.name} translates {pairs}{problem}")

    def _usual_direction(self, source: str | None, target: str | None) -> Direction:
        if not (source and target):
            raise ModelError(
                f"{self.checkpoint.name} does not say what it translates; "
                "give --source and --target"
            )
        names = (parse(code).english_name for code in (source, target))
        return Direction(source, target, "translate {} to {}:".format(*names))

    def spec(self, has_own_output: bool) -> ModelConfig:
        config = self.checkpoint.config
        kind = config.get("feed_forward_proj", "relu")
        activation = "gelu_new" if kind == "gated-gelu" else kind.removeprefix("gated-")
        chosen: dict[str, Any] = {"activation": self.activation(activation)}
        return ModelConfig(
            width=config["d_model"],
            feed_forward=config["d_ff"],
            heads=config["num_heads"],
            head_size=config["d_kv"],
            encoder_layers=config["num_layers"],
            decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
            multi_query=False,
            dropout=config.get("dropout_rate", 0.1),
            max_length=MAX_LENGTH,
            norm_gain=True,
            norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
            gated=kind.startswith("gated-"),
            positions="relative",
            relative_buckets=config.get("relative_attention_num_buckets", 32),
            relative_distance=config.get("relative_attention_max_distance", 128),
            scale_embeddings=False,
            scale_queries=False,
            # transformers 5 writes the first of these, and earlier releases the second.
            scale_logits=config.get(
                "scale_decoder_outputs", config.get("tie_word_embeddings", True)
            ),
            tied_output=not has_own_output,
            **chosen,
        )

    def vocabulary(self) -> tuple[UnigramVocabulary, np.ndarray]:
        config = self.checkpoint.config
        model = pieces.read_sentencepiece(self.checkpoint, "spiece.model")
        ids = {entry.piece: row for row, entry in enumerate(model.pieces)}
        pad = config.get("pad_token_id", 0)
        start = config.get("decoder_start_token_id")
        special = pieces.SpecialRows(
            pad, ids["<unk>"], pad if start is None else start, config.get("eos_token_id", 1)
        )
        return pieces.arrange(ids, special, model, model)

    def names(self, spec: ModelConfig) -> Iterator[tuple[str, str]]:
        for stack in ("encoder", "decoder"):
            yield f"{stack}/final_norm/gain", f"{stack}.final_layer_norm.weight"
            bias = f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
            yield f"{stack}/distance_bias/embeddings", bias
        inputs = {"input/gate": "wi_0", "input/hidden": "wi_1"}
        feed_forward = (inputs if spec.gated else {"input/hidden": "wi"}) | {"output": "wo"}
        for stack, number in layers(spec):
            sublayers = {"self_attention": "SelfAttention"}
            if stack == "decoder":
                sublayers["cross_attention"] = "EncDecAttention"
            sublayers["feed_forward"] = "DenseReluDense"
            for place, (sublayer, module) in enumerate(sublayers.items()):
                ours = f"{stack}/layer_{number}/{sublayer}"
                theirs = f"{stack}.block.{number}.layer.{place}"
                yield f"{ours}/norm/gain", f"{theirs}.layer_norm.weight"
                attention = dict(zip(attention_parts(sublayer), "qkvo", strict=True))
                for part, name in (
                    feed_forward if sublayer == "feed_forward" else attention
                ).items():
                    yield f"{ours}/{part}/kernel", f"{theirs}.{module}.{name}.weight"
