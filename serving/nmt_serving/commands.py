"""The verbs `translate` and `evaluate`, and through `server` the verb `serve`."""

import argparse
import contextlib
import functools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_model.commands import add_corpus_options, sources_from
from nmt_model.data.sources import Sources
from nmt_model.errors import ConfigError, CorpusError
from nmt_model.importers.locate import locate, require_pair
from nmt_model.translation import contract
from nmt_serving.endpoint import Patience
from nmt_serving.formats import names
from nmt_serving.formats.opening import languages_of, open_job
from nmt_serving.formats.output import open_output
from nmt_serving.formats.plain import is_accepted, json_line
from nmt_serving.server import add_serve_verb
from nmt_serving.translator import Texts, Translation, Translator

_EXPORT_CHOICES = ("precision", "glossary", "formality")


def add_verbs(verbs: Any) -> None:
    translate = verbs.add_parser("translate", help="translate text, a file or standard input")
    add = translate.add_argument
    add("text", nargs="*", metavar="TEXT", help="with none, the input is translated")
    add("-i", "--input", type=Path, metavar="FILE", help="default: standard input")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add("--format", metavar="F", help=f"default: by the input's name; {', '.join(names.FORMATS)}")
    add("--columns", metavar="A,B", help="of a CSV or TSV file to translate, by name or number")
    add("--encoding", default="utf-8", help="of the input, and so of the output (default utf-8)")
    add("--source", metavar="LANG", help="with --target, chooses a model (default en)")
    add("--target", metavar="LANG", help="the language to translate into")
    _add_translator_options(translate)
    translate.set_defaults(run=_translate)

    evaluate = verbs.add_parser("evaluate", help="score a model on a test set")
    add = evaluate.add_argument
    add("corpora", nargs="+", metavar="TEST", help="a corpus, in any format that train reads")
    add("--compare", metavar="MODEL", help="a second model, tested by paired bootstrap")
    add("--by-length", action="store_true", help="break the scores down by source length")
    add("--worst", type=int, default=0, metavar="N", help="list the N lowest-scoring sentences")
    add_corpus_options(evaluate)
    _add_translator_options(evaluate)
    evaluate.set_defaults(run=_evaluate)

    add_serve_verb(verbs)


def _add_translator_options(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "-m",
        "--model",
        metavar="MODEL|BUNDLE",
        help="a folder or a name on the Hugging Face hub; default: by the languages, or built-in",
    )
    where.add_argument("--server", metavar="URL", help="http(s):// or grpc(s):// of a server")
    add = parser.add_argument
    add("--precision", choices=["float32", "bfloat16", "int8"], help="default float32")
    add("--glossary", metavar="FILE", help="source terms and the target terms to use for them")
    add("--formality", metavar="FORM", help="formal, informal, or another of the model's tags")
    add("--timeout", type=float, default=Patience.timeout, help="seconds for each server request")
    add("--ca-file", metavar="PEM", help="who signed the server's certificate")
    add("--greedy", action="store_true", help="faster, and a little worse")
    add("--beam-width", type=int, metavar="K")
    add("--length-penalty", type=float, metavar="A")
    add("--json", action="store_true", help="print JSON")


def _beam_options(options: argparse.Namespace) -> dict[str, Any]:
    names = ("beam_width", "length_penalty")
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    if given and options.greedy:
        raise ConfigError("--greedy has no beam, so leave out --beam-width and --length-penalty")
    contract.BeamConfig(**given)
    return given


def _check_choices(options: argparse.Namespace) -> None:
    _beam_options(options)
    for name in _EXPORT_CHOICES:
        if options.server and getattr(options, name):
            raise ConfigError(
                f"--{name} is fixed in the bundle that a server runs; give it to nmt export"
            )


def _open_translator(options: argparse.Namespace) -> Translator:
    if not options.server:
        choices = {name: getattr(options, name) for name in ("source", "target", *_EXPORT_CHOICES)}
        return Translator.load(options.model, **choices)
    translator = Translator.connect(
        options.server, timeout=options.timeout, ca_file=options.ca_file
    )
    if (options.source or options.target) and (served := translator.manifest):
        pair = served["source"], served["target"]
        require_pair("the server", pair, options.source, options.target)
    return translator


def _search(translator: Translator, texts: Texts, options: argparse.Namespace) -> list[Translation]:
    if given := _beam_options(options):
        rows = translator.nbest(texts, **given)
        return [row[0] if row else Translation("", 0.0, row.status) for row in rows]
    return translator.greedy(texts) if options.greedy else translator.beam(texts)


def _translate(options: argparse.Namespace) -> int:
    _check_choices(options)
    is_whole = _translate_arguments(options) if options.text else _translate_input(options)
    return 0 if is_whole else 1


def _translate_arguments(options: argparse.Namespace) -> bool:
    if options.input:
        raise ConfigError("give either TEXT or --input, not both")
    if options.format or options.columns or options.encoding != "utf-8":
        raise ConfigError("--format, --columns and --encoding are for --input or standard input")
    with open_output(options.output) as output, _open_translator(options) as translator:
        results = _search(translator, [os.fsencode(text) for text in options.text], options)
        accepted = [is_accepted(each, f"text {at}", output) for at, each in enumerate(results, 1)]
        lines = (json_line(result) if options.json else result.text for result in results)
        output.write("".join(f"{line}\n" for line in lines).encode())
    return all(accepted)


def _translate_input(options: argparse.Namespace) -> bool:
    path = options.input
    with contextlib.ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
        name = str(path or "standard input")
        output = stack.enter_context(open_output(options.output, stream))
        format = names.choose_format(name, options.format, options.source or "en")
        names.require_fitting_name(format, options.output and str(options.output))
        job = open_job(stream, name, format, options.encoding, options.columns, options.json)
        translator = stack.enter_context(_open_translator(options))
        search = functools.partial(_search, translator, options=options)
        languages = functools.partial(languages_of, translator, options.target)
        # A bar must not be drawn among lines that are typed, or printed as they come.
        is_shared = stream.isatty() or output.stream.isatty()
        return job.run(search, languages, output, sys.stderr.isatty() and not is_shared)


def _test_pairs(sources: Sources) -> Iterator[tuple[str, str]]:
    for path in sources.corpora:
        for number, pair in enumerate(sources.read(path), 1):
            if not all(pair):
                raise CorpusError(f"{path}: pair {number} has an empty side")
            yield pair


def _evaluate(options: argparse.Namespace) -> None:
    from nmt_serving.evaluation import Evaluation, describe

    def translations(translator: Translator) -> list[str]:
        results = _search(translator, texts, options)
        for number, result in enumerate(results, 1):
            if result.status != contract.TRUNCATED:
                is_accepted(result, f"pair {number}")
        if cut := sum(result.status == contract.TRUNCATED for result in results):
            print(f"nmt: translations cut off at their length cap: {cut}", file=sys.stderr)
        return [result.text for result in results]

    _check_choices(options)
    languages = {"source": options.source, "target": options.target}
    other_model = options.compare and locate(options.compare, **languages)
    with _open_translator(options) as translator:
        known = translator.manifest or {}
        sources = sources_from(options, known.get("source", "en"), known.get("target", "es"))
        texts, references = zip(*_test_pairs(sources), strict=True)
        lowercase = known.get("lowercase", False)
        first = translations(translator)
        evaluation = Evaluation(texts, references, first, sources.target, lowercase)
    report = evaluation.scores()
    if other_model:
        with Translator.load(other_model) as other:
            report["comparison"] = evaluation.compare(translations(other))
    if options.by_length:
        report["by_length"] = evaluation.by_length()
    if options.worst > 0:
        report["worst"] = evaluation.worst(options.worst)
    text = json.dumps(report, ensure_ascii=False, indent=2) if options.json else describe(report)
    with open_output(None) as output:
        output.write(f"{text}\n".encode())
