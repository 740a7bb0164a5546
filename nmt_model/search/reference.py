"""The plain loops that tutorials teach: the oracle in tests and the baseline in benchmarks."""

from collections.abc import Callable

import numpy as np

# The next token's logits [V] after a prefix that holds the start token.
NextLogits = Callable[[list[int]], np.ndarray]


def greedy(next_logits: NextLogits, cap: int, start: int, end: int) -> list[int]:
    prefix = [start]
    while prefix[-1] != end and len(prefix) <= cap:
        prefix.append(int(np.argmax(next_logits(prefix))))
    return prefix[1:]


def beam(
    next_logits: NextLogits, cap: int, width: int, alpha: float, start: int, end: int
) -> list[tuple[list[int], float]]:
    """Every finished hypothesis with its score, best first."""
    live, finished = [([start], 0.0)], []
    while live:
        candidates = []
        for prefix, total in live:
            logits = next_logits(prefix).astype(np.float64)
            log_probabilities = logits - np.logaddexp.reduce(logits)
            for token in np.argsort(-logits)[:width]:
                candidates.append(([*prefix, int(token)], total + log_probabilities[token]))
        live = []
        for prefix, total in sorted(candidates, key=lambda candidate: -candidate[1])[:width]:
            if prefix[-1] == end or len(prefix) > cap:
                finished.append((prefix[1:], total / ((5 + len(prefix)) / 6) ** alpha))
            else:
                live.append((prefix, total))
    return sorted(finished, key=lambda hypothesis: -hypothesis[1])
