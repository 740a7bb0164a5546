"""The sacreBLEU metrics, set up the same way for training and for `nmt evaluate`."""

from collections.abc import Sequence

from sacrebleu import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from nmt_model.language_codes import parse

# By script. Most of these have no spaces, and Korean joins its particles to the word. sacreBLEU's
# own tokenizers for Japanese and Korean are extras.
_TOKENIZERS = {
    **dict.fromkeys(("Hans", "Hant", "Hani"), "zh"),
    **dict.fromkeys(("Jpan", "Kore", "Hang", "Thai", "Laoo", "Khmr", "Mymr", "Tibt"), "char"),
}


def make_metrics(
    target: str, references: Sequence[str], lowercase: bool = False
) -> dict[str, Metric]:
    """`lowercase` is for a model that writes no capitals, which is not to be marked down for it."""
    tokenize = _TOKENIZERS.get(parse(target).likely_script, "13a")
    return {
        "bleu": BLEU(lowercase, force=True, tokenize=tokenize, references=[references]),
        "chrf": CHRF(lowercase=lowercase, references=[references]),
    }
