"""Marian, as the OPUS-MT models are published: base and `tc-big`, with one target or several."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from nmt_model.config import ModelConfig
from nmt_model.importers import pieces
from nmt_model.importers.family import MAX_LENGTH, Direction, Family, attention_parts, layers
from nmt_model.importers.marian_languages import MarianLanguages
from nmt_model.tokenization.unigram import UnigramVocabulary
from nmt_model.tokenization.vocabulary import TAG

_TOKENIZER_CONFIG = "tokenizer_config.json"
_PROJECTIONS = ("q_proj", "k_proj", "v_proj", "out_proj")


class Marian(Family):
    NAME = "Marian"
    UNUSED = r".*embed_positions\.weight"  # fixed sines

    @cached_property
    def _tokenizer_config(self) -> dict[str, Any]:
        has_one = self.checkpoint.has(_TOKENIZER_CONFIG)
        return self.checkpoint.json(_TOKENIZER_CONFIG) if has_one else {}

    @cached_property
    def _ids(self) -> dict[str, int]:
        return self.checkpoint.json("vocab.json")

    def direction(self, source: str | None, target: str | None) -> Direction:
        listed = self.checkpoint.card.get("language") or []
        languages = MarianLanguages(
            self.checkpoint.name,
            self._tokenizer_config.get("source_lang") or "",
            self._tokenizer_config.get("target_lang") or "",
            tags=[piece[2:-2] for piece in self._ids if TAG.fullmatch(piece)],
            # YAML reads Norwegian's bare `no` as false.
            listed=[code or "no" for code in (listed if isinstance(listed, list) else [listed])],
        )
        return languages.direction(source, target)

    def spec(self, has_own_output: bool) -> ModelConfig:
        config = self.checkpoint.config
        if self._tokenizer_config.get("separate_vocabs"):
            raise self.unsupported("a separate vocabulary for each side")
        for size in ("attention_heads", "ffn_dim"):
            if config[f"encoder_{size}"] != config[f"decoder_{size}"]:
                raise self.unsupported(f"encoder_{size} unlike decoder_{size}")
        chosen: dict[str, Any] = {
            "activation": self.activation(config.get("activation_function", "gelu"))
        }
        positions = config.get("max_position_embeddings", 1024)
        return ModelConfig(
            width=config["d_model"],
            feed_forward=config["encoder_ffn_dim"],
            heads=config["encoder_attention_heads"],
            encoder_layers=config["encoder_layers"],
            decoder_layers=config["decoder_layers"],
            multi_query=False,
            norm="post",
            dropout=config.get("dropout", 0.1),
            max_length=min(MAX_LENGTH, max(positions // 2, 32)),
            norm_kind="layer",
            norm_gain=True,
            norm_epsilon=1e-5,
            final_norm=False,
            biases=True,
            positions="sine_halves",
            scale_embeddings=config.get("scale_embedding", False),
            tied_output=not has_own_output,
            **chosen,
        )

    def vocabulary(self) -> tuple[UnigramVocabulary, np.ndarray]:
        config, ids = self.checkpoint.config, self._ids
        special = pieces.SpecialRows(
            config["pad_token_id"], ids["<unk>"], config["decoder_start_token_id"], ids["</s>"]
        )
        files = ("source.spm", "target.spm")
        return pieces.arrange(
            ids, special, *(pieces.read_sentencepiece(self.checkpoint, file) for file in files)
        )

    def names(self, spec: ModelConfig) -> Iterator[tuple[str, str]]:
        for stack, number in layers(spec):
            dense = {"feed_forward/input/hidden": "fc1", "feed_forward/output": "fc2"}
            norms = {"feed_forward/norm": "final_layer_norm"}
            attentions = {"self_attention": "self_attn"}
            if stack == "decoder":
                attentions["cross_attention"] = "encoder_attn"
            for sublayer, module in attentions.items():
                norms[f"{sublayer}/norm"] = f"{module}_layer_norm"
                for part, name in zip(attention_parts(sublayer), _PROJECTIONS, strict=True):
                    dense[f"{sublayer}/{part}"] = f"{module}.{name}"
            ours, theirs = f"{stack}/layer_{number}", f"{stack}.layers.{number}"
            for parts, weight in ((dense, "kernel"), (norms, "gain")):
                for part, name in parts.items():
                    yield f"{ours}/{part}/{weight}", f"{theirs}.{name}.weight"
                    yield f"{ours}/{part}/bias", f"{theirs}.{name}.bias"
