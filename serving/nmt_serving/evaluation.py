"""Scoring translations against references with sacreBLEU."""

from collections.abc import Sequence
from typing import Any

from sacrebleu import CHRF
from sacrebleu.significance import PairedTest

from nmt_model.training.metrics import make_metrics

_LENGTH_BANDS = ((0, 5), (6, 10), (11, 20), (21, 40), (41, None))


class Evaluation:
    def __init__(
        self,
        sources: Sequence[str],
        references: Sequence[str],
        translations: Sequence[str],
        target: str,
        lowercase: bool = False,
    ) -> None:
        """`lowercase` is for a model that writes no capitals, and scores it as training does."""
        self._sources, self._references, self._translations = sources, references, translations
        self._target, self._lowercase = target, lowercase

    def scores(self, rows: Sequence[int] | None = None) -> dict[str, Any]:
        rows = range(len(self._sources)) if rows is None else rows
        result: dict[str, Any] = {"sentences": len(rows)}
        references = [self._references[row] for row in rows]
        for name, metric in make_metrics(self._target, references, self._lowercase).items():
            score = metric.corpus_score([self._translations[row] for row in rows], None)
            result |= {
                name: round(score.score, 2),
                f"{name}_signature": str(metric.get_signature()),
            }
        return result

    def by_length(self) -> list[dict[str, Any]]:
        lengths = [len(source.split()) for source in self._sources]
        bands = []
        for low, high in _LENGTH_BANDS:
            if rows := [
                row for row, words in enumerate(lengths) if low <= words <= (high or words)
            ]:
                scores = self.scores(rows)
                words = f"{low}-{high}" if high else f"{low}+"
                bands.append(
                    {"words": words} | {k: scores[k] for k in ("sentences", "bleu", "chrf")}
                )
        return bands

    def worst(self, count: int) -> list[dict[str, Any]]:
        metric = CHRF(lowercase=self._lowercase)
        rows = [
            {
                "chrf": round(metric.sentence_score(translation, [reference]).score, 2),
                "source": source,
                "reference": reference,
                "translation": translation,
            }
            for source, reference, translation in zip(
                self._sources, self._references, self._translations, strict=True
            )
        ]
        return sorted(rows, key=lambda row: row["chrf"])[:count]

    def compare(self, others: Sequence[str]) -> dict[str, Any]:
        """The other system's scores, each with the paired bootstrap's p-value."""
        metrics = make_metrics(self._target, self._references, self._lowercase)
        systems = [("first", self._translations), ("other", others)]
        signatures, results = PairedTest(systems, metrics, None, test_type="bs")()
        comparison: dict[str, Any] = {}
        for name, (label, signature) in zip(metrics, signatures.items(), strict=True):
            both: Any = results[label]
            first, other = both
            # sacreBLEU calls a difference of exactly nothing significant.
            p_value = 1 if first.score == other.score else other.p_value
            comparison |= {
                name: round(float(other.score), 2),
                f"{name}_p_value": round(float(p_value), 4),
                f"{name}_signature": str(signature),
            }
        return comparison


def describe(report: dict[str, Any]) -> str:
    """A report's parts as plain text."""
    names = {"bleu": "BLEU", "chrf": "chrF"}
    lines = [f"{label} {report[k]:.2f}  {report[f'{k}_signature']}" for k, label in names.items()]
    if other := report.get("comparison"):
        lines += [
            f"other model: {label} {other[k]:.2f}, p = {other[f'{k}_p_value']}"
            for k, label in names.items()
        ]
    for band in report.get("by_length", []):
        lines.append(
            "{words:>5} words: BLEU {bleu:5.2f}  chrF {chrf:5.2f}  ({sentences} sentences)".format(
                **band
            )
        )
    for row in report.get("worst", []):
        lines.append(
            "\nchrF {chrf:.2f}\n  source:      {source}\n  reference:   {reference}\n"
            "  translation: {translation}".format(**row)
        )
    return "\n".join(lines)
