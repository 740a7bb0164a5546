"""The verbs `prepare` and `train`. TensorFlow is imported only once a verb runs."""

import argparse
import sys
from pathlib import Path
from typing import Any

from nmt_model.config import PRESETS, ModelConfig, Settings, fine_tuning
from nmt_model.data.readers import group_corpora
from nmt_model.data.sources import Sources
from nmt_model.errors import ConfigError
from nmt_model.importers.locate import locate
from nmt_model.language_codes import canonical
from nmt_model.storage import model_files
from nmt_model.storage.folders import require_unused


def add_verbs(verbs: Any) -> None:
    prepare = verbs.add_parser(
        "prepare", help="clean corpora, learn a vocabulary, encode the pairs"
    )
    _add_data_options(prepare, "a file, a URL, or two line-aligned files")
    prepare.add_argument("-o", "--output", required=True, type=Path, metavar="DIR")
    prepare.set_defaults(run=_prepare)

    train = verbs.add_parser("train", help="train a model; the same command resumes a stopped run")
    _add_data_options(train, "as for prepare, or the folder that prepare wrote")
    train.add_argument("-o", "--output", required=True, type=Path, metavar="MODEL")
    train.add_argument("--minutes", type=float, metavar="N", help="fit the run into this time")
    train.add_argument("--steps", type=int, metavar="N", help="or into this many updates")
    train.add_argument("--epochs", type=float, metavar="N", help="or this many passes (default 20)")
    train.add_argument(
        "--from",
        dest="parent",
        metavar="MODEL",
        help="fine-tune this model; 'built-in' names the built-in one",
    )
    train.add_argument(
        "--teacher",
        metavar="MODEL",
        help="distil this model; a corpus may then be plain text in the source language",
    )
    train.set_defaults(run=_train)


def _two_columns(text: str) -> tuple[str, str]:
    if text.count(",") != 1:
        raise argparse.ArgumentTypeError("give two names or numbers, such as 2,1")
    first, second = text.split(",")
    return first.strip(), second.strip()


def _weight(text: str) -> tuple[str, float]:
    name, _, weight = text.rpartition("=")
    try:
        return name, float(weight)
    except ValueError:
        raise argparse.ArgumentTypeError("give a corpus and a number, such as news=2") from None


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    """How to read a corpus; shared by every verb that takes one."""
    parser.add_argument("--source", metavar="LANG", help="default: the model's, or else en")
    parser.add_argument("--target", metavar="LANG", help="default: the model's, or else es")
    parser.add_argument("--encoding", default="utf-8", help="of the corpus files (default utf-8)")
    parser.add_argument(
        "--columns", type=_two_columns, metavar="A,B", help="source and target, by name or number"
    )


def _add_data_options(parser: argparse.ArgumentParser, corpus_help: str) -> None:
    parser.add_argument("corpora", nargs="+", metavar="CORPUS", help=corpus_help)
    add_corpus_options(parser)
    parser.add_argument(
        "--dev", action="append", default=[], metavar="FILE", help="instead of holding pairs out"
    )
    parser.add_argument(
        "--weight",
        action="append",
        default=[],
        type=_weight,
        metavar="NAME=W",
        help="show this corpus W times an epoch",
    )
    parser.add_argument("--preset", choices=PRESETS, help="default: small")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="TOML that overrides the preset"
    )


def _settings(options: argparse.Namespace, base: Settings) -> Settings:
    settings = base.override_from(options.config) if options.config else base
    return settings.override({"data": {"weights": settings.data.weights | dict(options.weight)}})


def sources_from(options: argparse.Namespace, source: str = "en", target: str = "es") -> Sources:
    source, target = options.source or source, options.target or target
    for language in (source, target):
        canonical(language)  # it stays as typed, since files may be named by it
    corpora = group_corpora(options.corpora, source, target)
    dev = group_corpora(getattr(options, "dev", []), source, target)
    return Sources(corpora, source, target, dev, options.encoding, options.columns)


def _prepare(options: argparse.Namespace) -> None:
    settings = _settings(options, PRESETS[options.preset or "small"])
    require_unused(options.output)
    from nmt_model.data.preparation import prepare

    print(prepare(sources_from(options), options.output, settings).report())


def _train(options: argparse.Namespace) -> None:
    base, sources = PRESETS[options.preset or "small"], sources_from(options)
    options.parent, options.teacher = (
        name and locate(name, options.source, options.target)
        for name in (options.parent, options.teacher)
    )
    if options.parent:
        if options.preset:
            raise ConfigError("--from takes its shape from the model, so leave out --preset")
        base = fine_tuning(ModelConfig(**model_files.describe(options.parent)["model"]))
    if given_model := options.parent or options.teacher:
        manifest = model_files.describe(given_model)
        sources = sources_from(options, manifest["source"], manifest["target"])
    budget = {name: getattr(options, name) for name in ("minutes", "steps", "epochs")}
    given = {name: value for name, value in budget.items() if value is not None}
    settings = _settings(options, base).override({"train": given})

    first = Path(options.corpora[0])
    is_prepared = len(options.corpora) == 1 and first.is_dir()
    of_data = [options.dev, options.source, options.target, options.columns]
    if is_prepared and (any(of_data) or options.encoding != "utf-8"):
        raise ConfigError(f"{first} is already prepared; give the data's options to nmt prepare")
    from nmt_model.training.evaluation import describe_outcome
    from nmt_model.training.run import train

    corpus = first if is_prepared else sources
    history = train(corpus, options.output, settings, options.parent, learn_from=options.teacher)
    if history:
        print(describe_outcome(history, options.output), file=sys.stderr)
