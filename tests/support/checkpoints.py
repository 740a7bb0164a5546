"""Small Marian checkpoints in the layout that OPUS-MT publishes, for the toy language."""

import io
import json
from functools import cache

import numpy as np
import sentencepiece
from safetensors.numpy import save_file

from support.toy_language import make_pairs

WIDTH, FEED_FORWARD = 32, 64
_BOTH_SIDES = [
    " ".join(map(str, range(10, 100))),
    "The quick brown fox jumps over a lazy dog, doesn't it? (Yes!) "
    'QUIZ: A-Z; "BDEFGHIJKLMNOPRSVWXY"',
]
_SOURCE_ONLY = ["我们的牺牲，我们的猫。", "牺牲 Привет, мир! café 한국어 \ue003"]
# As in the published models, these pieces have no id, and those ids belong to no piece.
DROPPED, STRAYS = ["牺", "▁dog"], ["龘", "辘辘"]


@cache
def _sentencepiece(side):
    sentences = [pair[side] for pair in make_pairs(400)] + _BOTH_SIDES * 20
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences + _SOURCE_ONLY * 10 * (side == 0)),
        model_writer=model,
        vocab_size=260,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue()


def _pieces(side):
    processor = sentencepiece.SentencePieceProcessor(model_proto=_sentencepiece(side))
    return processor.id_to_piece(list(range(3, len(processor))))


def write_marian(folder, languages=("en", "eo"), tags=(), end_id=0, dropped=DROPPED, **settings):
    """Everything but the weights."""
    folder.mkdir(parents=True, exist_ok=True)
    for side, name in enumerate(("source.spm", "target.spm")):
        (folder / name).write_bytes(_sentencepiece(side))
    pieces = sorted({*_pieces(0), *_pieces(1), *STRAYS} - set(dropped))
    pieces = ["<unk>", *(f">>{tag}<<" for tag in tags), *pieces, "<pad>"]
    pieces.insert(end_id, "</s>")
    config = {
        "model_type": "marian",
        "architectures": ["MarianMTModel"],
        "activation_function": "swish",
        "d_model": WIDTH,
        "dropout": 0.0,
        "scale_embedding": True,
        "max_position_embeddings": 512,
        "vocab_size": len(pieces),
        "eos_token_id": end_id,
        "forced_eos_token_id": end_id,
        "pad_token_id": len(pieces) - 1,
        "decoder_start_token_id": len(pieces) - 1,
    }
    for stack, layers in (("encoder", 2), ("decoder", 1)):
        sizes = {"layers": layers, "attention_heads": 4, "ffn_dim": FEED_FORWARD}
        config |= {f"{stack}_{name}": size for name, size in sizes.items()}
    files = {
        "config.json": config | settings,
        "vocab.json": {piece: index for index, piece in enumerate(pieces)},
        "tokenizer_config.json": dict(zip(("source_lang", "target_lang"), languages, strict=False)),
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    (folder / "README.md").write_text("---\nlicense: cc-by-4.0\n---\n# A test model\n")
    return folder


def random_weights(folder):
    """By the names that transformers gives them, for the tests that can do without it."""
    config = json.loads((folder / "config.json").read_text())
    size = config["vocab_size"]
    shapes = {"model.shared.weight": (size, WIDTH), "final_logits_bias": (1, size)}
    for stack, attentions in (("encoder", ["self"]), ("decoder", ["self", "encoder"])):
        parts = {"fc1": (FEED_FORWARD, WIDTH), "fc2": (WIDTH, FEED_FORWARD)}
        parts["final_layer_norm"] = (WIDTH,)
        for kind in attentions:
            parts |= {f"{kind}_attn.{name}_proj": (WIDTH, WIDTH) for name in ("q", "k", "v", "out")}
            parts[f"{kind}_attn_layer_norm"] = (WIDTH,)
        for number in range(config[f"{stack}_layers"]):
            for part, shape in parts.items():
                layer = f"model.{stack}.layers.{number}.{part}"
                shapes |= {f"{layer}.weight": shape, f"{layer}.bias": shape[:1]}
    generator = np.random.default_rng(0)
    return {
        name: generator.normal(0, 0.3, shape).astype("float32") for name, shape in shapes.items()
    }


def write_random_marian(folder, **options):
    save_file(random_weights(write_marian(folder, **options)), folder / "model.safetensors")
    return folder
