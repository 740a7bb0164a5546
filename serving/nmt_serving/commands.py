"""The verbs `translate` and `evaluate`, and through `server` the verb `serve`."""

import argparse
import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from nmt_export.cache import bundle_for
from nmt_model.commands import add_corpus_options, sources_from
from nmt_model.data.sources import Sources
from nmt_model.errors import ConfigError, CorpusError
from nmt_model.storage.folders import replacing
from nmt_model.translation import contract
from nmt_serving.endpoint import Patience
from nmt_serving.lines import line_batches, with_code_blocks
from nmt_serving.server import add_serve_verb
from nmt_serving.translator import Texts, Translation, Translator


def add_verbs(verbs: Any) -> None:
    translate = verbs.add_parser("translate", help="translate text, a file or standard input")
    add = translate.add_argument
    add("text", nargs="*", metavar="TEXT", help="with none, each line of the input is translated")
    add("-i", "--input", type=Path, metavar="FILE", help="UTF-8; default: standard input")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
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
    where.add_argument("-m", "--model", metavar="MODEL|BUNDLE", help="default: the built-in model")
    where.add_argument("--server", metavar="URL", help="http(s):// or grpc(s):// of a server")
    parser.add_argument(
        "--timeout", type=float, default=Patience.timeout, help="seconds for each server request"
    )
    parser.add_argument("--ca-file", metavar="PEM", help="who signed the server's certificate")
    parser.add_argument("--greedy", action="store_true", help="faster, and a little worse")
    parser.add_argument("--beam-width", type=int, metavar="K")
    parser.add_argument("--length-penalty", type=float, metavar="A")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _beam_options(options: argparse.Namespace) -> dict[str, Any]:
    names = ("beam_width", "length_penalty")
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    if given and options.greedy:
        raise ConfigError("--greedy has no beam, so leave out --beam-width and --length-penalty")
    contract.BeamConfig(**given)
    return given


def _open_translator(options: argparse.Namespace) -> Translator:
    _beam_options(options)
    if options.server:
        return Translator.connect(options.server, timeout=options.timeout, ca_file=options.ca_file)
    return Translator.load(options.model)


def _search(translator: Translator, texts: Texts, options: argparse.Namespace) -> list[Translation]:
    if given := _beam_options(options):
        rows = translator.nbest(texts, **given)
        return [row[0] if row else Translation("", 0.0, row.status) for row in rows]
    return translator.greedy(texts) if options.greedy else translator.beam(texts)


def _by_line(rows: list[bytes], results: list[Translation]) -> Iterator[Translation]:
    for row, result in zip(rows, results, strict=True):
        if b"\n" in row:
            yield from (dataclasses.replace(result, text=line) for line in result.text.split("\n"))
        else:
            yield result


def _report(result: Translation, where: str) -> bool:
    """Say what is wrong with a result, if anything, and whether its row was refused."""
    if result.status == contract.TRUNCATED:
        print(f"nmt: {where}: the translation was cut off at its length cap", file=sys.stderr)
    elif result.status != contract.OK:
        print(f"nmt: {where} was refused: {contract.REFUSALS[result.status]}", file=sys.stderr)
    return result.status in contract.REFUSALS


@contextlib.contextmanager
def _open_output(path: Path | None) -> Iterator[BinaryIO]:
    """An ordinary file is replaced only once all of it has been written."""
    if path is None:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
    elif not path.parent.is_dir():
        raise ConfigError(f"cannot write {path}: there is no folder {path.parent}")
    else:
        with replacing(path.resolve()) as partial, partial.open("wb") as file:
            yield file


def _translate(options: argparse.Namespace) -> int:
    source, output = options.input, options.output
    if options.text and source:
        raise ConfigError("give either TEXT or --input, not both")
    if source and output and output.exists() and output.samefile(source):
        raise ConfigError(f"{output} is also the input; choose another output file")
    with contextlib.ExitStack() as stack:
        stream: Any = stack.enter_context(source.open("rb")) if source else sys.stdin.buffer
        sink = stack.enter_context(_open_output(output))
        translator = stack.enter_context(_open_translator(options))
        batches = (
            [[os.fsencode(text) for text in options.text]]
            if options.text
            else with_code_blocks(line_batches(stream, str(source or "standard input")))
        )
        number = refused = 0
        for batch in batches:
            lines = []
            results = _search(translator, batch, options)
            for result in results if options.text else _by_line(batch, results):
                number += 1
                refused += _report(result, f"{'text' if options.text else 'line'} {number}")
                as_json = options.json and json.dumps(
                    dataclasses.asdict(result), ensure_ascii=False
                )
                lines.append(f"{as_json or result.text}\n")
            sink.write("".join(lines).encode())
            sink.flush()
    return 1 if refused else 0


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
                _report(result, f"pair {number}")
        if cut := sum(result.status == contract.TRUNCATED for result in results):
            print(f"nmt: translations cut off at their length cap: {cut}", file=sys.stderr)
        return [result.text for result in results]

    other_bundle = options.compare and bundle_for(options.compare)
    with _open_translator(options) as translator:
        known = translator.manifest or {}
        sources = sources_from(options, known.get("source", "en"), known.get("target", "es"))
        texts, references = zip(*_test_pairs(sources), strict=True)
        evaluation = Evaluation(texts, references, translations(translator), sources.target)
    report = evaluation.scores()
    if other_bundle:
        with Translator.load(other_bundle) as other:
            report["comparison"] = evaluation.compare(translations(other))
    if options.by_length:
        report["by_length"] = evaluation.by_length()
    if options.worst > 0:
        report["worst"] = evaluation.worst(options.worst)
    print(json.dumps(report, ensure_ascii=False, indent=2) if options.json else describe(report))
