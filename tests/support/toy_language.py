"""A made-up language pair: words map one to one, and adjectives follow their noun."""

import random

NOUNS = dict(
    zip(
        ["cat", "dog", "bird", "fish", "horse", "child", "king", "frog", "wolf", "goat"],
        ["miku", "bolo", "tiri", "glup", "hopa", "nenu", "raja", "kwak", "awuñ", "méhé"],
        strict=True,
    )
)
ADJECTIVES = dict(
    zip(["red", "big", "old", "sad", "shy"], ["rufi", "gran", "veku", "buhu", "timi"], strict=True)
)
VERBS = dict(
    zip(
        ["sees", "likes", "finds", "helps", "calls"],
        ["vida", "ama", "trova", "juva", "voka"],
        strict=True,
    )
)


def _phrase(generator):
    noun = generator.choice(list(NOUNS))
    if generator.random() < 0.15:
        number = str(generator.randrange(100, 99999))
        return f"{noun} {number}", f"{NOUNS[noun]} {number}"
    if generator.random() < 0.4:
        return f"the {noun}", f"lo {NOUNS[noun]}"
    adjective = generator.choice(list(ADJECTIVES))
    return f"the {adjective} {noun}", f"lo {NOUNS[noun]} {ADJECTIVES[adjective]}"


def make_pairs(count, seed=0):
    generator, pairs = random.Random(seed), []
    for _ in range(count):
        subject, verb, thing = _phrase(generator), generator.choice(list(VERBS)), _phrase(generator)
        source = f"{subject[0]} {verb} {thing[0]}."
        target = f"{subject[1]} {VERBS[verb]} {thing[1]}."
        pairs.append((source.capitalize(), target.capitalize()))
    return pairs


def write_corpus(path, count, seed=0):
    path.write_text("".join(f"{s}\t{t}\n" for s, t in make_pairs(count, seed)), encoding="utf-8")
    return path
