"""Our weights in CTranslate2's format."""

from pathlib import Path

import numpy as np
from ctranslate2.specs import TransformerDecoderSpec, TransformerEncoderSpec, TransformerSpec
from ctranslate2.specs.attention_spec import MultiHeadAttentionSpec

from nmt_model.layers.blocks import NORM_EPSILON
from nmt_model.model import Model


def convert(model: Model, folder: Path) -> None:
    config, named = model.network.config, model.network.named_weights()
    if config.norm != "pre":
        raise SystemExit("only pre-norm models can be converted")
    encoder = TransformerEncoderSpec(config.encoder_layers, config.heads, rms_norm=True)
    decoder = TransformerDecoderSpec(config.decoder_layers, config.heads, rms_norm=True)
    no_gain = np.ones(config.width, np.float32)

    def fill(sublayer, linears, groups: list[list[str]]) -> None:
        sublayer.layer_norm.gamma = no_gain
        for linear, names in zip(linears, groups, strict=True):
            linear.weight = np.ascontiguousarray(np.hstack([named[name] for name in names]).T)

    for side, stack in (("encoder", encoder), ("decoder", decoder)):
        stack.position_encodings.encodings = named["positions"]
        stack.layer_norm.gamma = no_gain
        for number, layer in enumerate(stack.layer):
            block = f"{side}_{number}"
            query, key, value, combine = (
                f"{block}/own/{part}" for part in ("query", "key", "value", "combine")
            )
            if side == "decoder" and config.multi_query:
                layer.self_attention = MultiHeadAttentionSpec(True, rms_norm=True, num_heads_kv=1)
            own = layer.self_attention
            fill(own, own.linear, [[query, key, value], [combine]])
            feed_forward = [layer.ffn.linear_0, layer.ffn.linear_1]
            fill(layer.ffn, feed_forward, [[f"{block}/widen"], [f"{block}/narrow"]])
            if side == "decoder":
                groups = [[query], [key, value], [combine]]
                groups = [[name.replace("/own/", "/cross/") for name in names] for names in groups]
                fill(layer.attention, layer.attention.linear, groups)
    encoder.embeddings[0].weight = decoder.embeddings.weight = named["embedding"]
    decoder.projection.weight = named["embedding"]
    decoder.layer_norm.gamma = named["output_gain"]

    spec, vocabulary = TransformerSpec(encoder, decoder), model.languages.vocabulary
    spec.register_source_vocabulary(vocabulary.pieces)
    spec.register_target_vocabulary(vocabulary.pieces)
    spec.config.bos_token = spec.config.decoder_start_token = "<bos>"
    spec.config.eos_token = "<eos>"
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = NORM_EPSILON
    spec.validate()
    spec.optimize()
    folder.mkdir()
    spec.save(str(folder))
