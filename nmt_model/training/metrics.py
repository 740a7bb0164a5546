"""The sacreBLEU metrics, set up the same way for training and for `nmt evaluate`."""

from collections.abc import Sequence

from sacrebleu import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from nmt_model.text.language_data import primary_code

# These languages have no spaces. sacreBLEU's own tokenizer for Japanese is an extra.
_TOKENIZERS = {"zh": "zh", "ja": "char", "th": "char"}


def make_metrics(
    target: str, references: Sequence[str], lowercase: bool = False
) -> dict[str, Metric]:
    tokenize = _TOKENIZERS.get(primary_code(target), "13a")
    return {
        "bleu": BLEU(lowercase, force=True, tokenize=tokenize, references=[references]),
        "chrf": CHRF(lowercase=lowercase, references=[references]),
    }
