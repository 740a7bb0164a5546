"""The word lists in `languages.toml`: the only knowledge of particular languages in the code."""

import tomllib
from importlib import resources


def primary_code(language: str) -> str:
    return language.lower().replace("_", "-").partition("-")[0]


def word_list(language: str, kind: str) -> list[str]:
    text = resources.files("nmt_model.text").joinpath("languages.toml").read_text("utf-8")
    lists = tomllib.loads(text)
    return lists["any"].get(kind, []) + lists.get(primary_code(language), {}).get(kind, [])
