"""Our weights and shortlist in CTranslate2's format."""

from pathlib import Path

import numpy as np
from ctranslate2.specs import (
    Activation,
    TransformerDecoderSpec,
    TransformerEncoderSpec,
    TransformerSpec,
)
from ctranslate2.specs.attention_spec import MultiHeadAttentionSpec

from nmt_model.data.shortlists import FREQUENT_ROWS
from nmt_model.model import Model
from nmt_model.tokenization.vocabulary import BOS, EOS, FIRST_TEXT

ACTIVATIONS = {
    "relu": Activation.RELU,
    "swish": Activation.SWISH,
    "gelu": Activation.GELU,
    "gelu_tanh": Activation.GELUTanh,
}


def convert(model: Model, folder: Path) -> None:
    network, config = model.network, model.network.config
    if config.final_norm != (config.norm == "pre"):
        raise SystemExit("CTranslate2 has a final norm in pre-norm models, and only in those")
    shared = {
        "pre_norm": config.norm == "pre",
        "activation": ACTIVATIONS[config.activation],
        "relative_attention_bias": config.positions == "relative",
        "ffn_glu": config.gated,
        "rms_norm": config.norm_kind == "rms",
    }
    encoder = TransformerEncoderSpec(config.encoder_layers, config.heads, **shared)
    decoder = TransformerDecoderSpec(config.decoder_layers, config.heads, **shared)
    for spec, stack in ((encoder, network.encoder), (decoder, network.decoder)):
        spec.scale_embeddings = config.scale_embeddings
        if network.embedding.position_table is not None:
            spec.position_encodings.encodings = network.embedding.position_table
        if stack.final_norm is not None:
            _fill_norm(spec.layer_norm, stack.final_norm)
        for layer_spec, layer in zip(spec.layer, stack.layers, strict=True):
            _fill_layer(layer_spec, layer, stack.distance_bias)

    tokens = network.embedding.tokens
    encoder.embeddings[0].weight = decoder.embeddings.weight = table = tokens.embeddings.numpy()
    output = table if config.tied_output else tokens.reverse_embeddings.numpy().T
    decoder.projection.weight = np.ascontiguousarray(output)
    if network.embedding.bias is not None:
        decoder.projection.bias = network.embedding.bias.numpy()
    if config.scale_logits:
        decoder.scale_outputs = config.width**-0.5

    spec, pieces = TransformerSpec(encoder, decoder), model.languages.vocabulary.pieces
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.bos_token = spec.config.decoder_start_token = pieces[BOS]
    spec.config.eos_token = pieces[EOS]
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = config.norm_epsilon
    spec.validate()
    spec.optimize()
    folder.mkdir()
    spec.save(str(folder))
    (folder / "vmap.txt").write_text(_vocabulary_map(model), encoding="utf-8")


def _vocabulary_map(model: Model) -> str:
    """The shortlist, or with none the pieces that can be written. The first line holds for all."""
    vocabulary, table = model.languages.vocabulary, model.shortlist
    pieces = np.array(vocabulary.pieces)
    if table is None:
        return f"\t{' '.join(pieces[vocabulary.writable()])}\n"
    lines = [f"\t{' '.join(pieces[np.unique(table[:FREQUENT_ROWS])])}"]
    for index in range(FIRST_TEXT, len(pieces)):
        lines.append(f"{pieces[index]}\t{' '.join(pieces[np.union1d(table[index], [index])])}")
    return "\n".join(lines) + "\n"


def _fill_layer(spec, layer, distance_bias) -> None:
    config, attention = layer.config, layer.self_attention
    if attention.key_heads < config.heads:
        spec.self_attention = MultiHeadAttentionSpec(
            self_attention=True,
            relative_attention_bias=distance_bias is not None,
            rms_norm=config.norm_kind == "rms",
            num_heads_kv=attention.key_heads,
        )
    _fill_attention(spec.self_attention, attention)
    if distance_bias is not None:
        spec.self_attention.relative_attention_bias = distance_bias.embeddings.numpy()
        spec.self_attention.relative_attention_max_distance = np.int32(config.relative_distance)
    if layer.is_decoder:
        _fill_attention(spec.attention, layer.cross_attention)
    feed_forward = layer.feed_forward
    _fill_norm(spec.ffn.layer_norm, feed_forward.norm)
    inputs = [spec.ffn.linear_0, *([spec.ffn.linear_0_noact] if config.gated else [])]
    _fill_linears(
        [*inputs, spec.ffn.linear_1], [*feed_forward.input_dense.parts, feed_forward.output_dense]
    )


def _fill_attention(spec, attention) -> None:
    _fill_norm(spec.layer_norm, attention.norm)
    layers = [attention.input_dense, attention.memory_dense, attention.output_dense]
    _fill_linears(spec.linear, [layer for layer in layers if layer is not None])
    if not attention.config.scale_queries:
        spec.queries_scale = 1.0


def _fill_linears(specs, layers) -> None:
    for spec, layer in zip(specs, layers, strict=True):
        spec.weight = np.ascontiguousarray(np.array(layer.kernel).T)
        if layer.bias is not None:
            spec.bias = np.array(layer.bias)


def _fill_norm(spec, norm) -> None:
    width = norm.config.width
    spec.gamma = np.ones(width, np.float32) if norm.gain is None else norm.gain.numpy()
    if norm.is_centred:
        spec.beta = np.zeros(width, np.float32) if norm.bias is None else norm.bias.numpy()
