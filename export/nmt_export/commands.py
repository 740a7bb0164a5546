"""The verb `export`."""

import argparse
from pathlib import Path
from typing import Any

from nmt_model.data.readers import read_terms
from nmt_model.importers.locate import locate
from nmt_model.storage import model_files
from nmt_model.translation.contract import BeamConfig
from nmt_model.translation.options import EngineOptions


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser("export", help="write a model as one SavedModel")
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL", help="default: the built-in model")
    add("-o", "--output", required=True, type=Path, metavar="BASE", help="gets the next version")
    add("--portable", action="store_true", help="core ops only, for any libtensorflow")
    add("--exact", action="store_true", help="no shortcut that can change a result")
    add("--precision", choices=["float32", "bfloat16", "int8"], default=EngineOptions.precision)
    add("--glossary", metavar="FILE", help="source terms and the target terms to use for them")
    add("--no-glossary", action="store_true", help="drop the one that the last version has")
    add("--formality", metavar="FORM", help="formal or informal, or another tag of the model's")
    add("--source", metavar="xx", help="with --target, picks a model or a checkpoint's languages")
    add("--target", metavar="yy")
    add("--encoding", default="utf-8", help="of the glossary (default utf-8)")
    add("--beam-width", type=int, default=BeamConfig.beam_width, metavar="K")
    add("--length-penalty", type=float, default=BeamConfig.length_penalty, metavar="A")
    parser.set_defaults(run=_export)


def _export(options: argparse.Namespace) -> None:
    model = locate(options.model, options.source, options.target)
    manifest = model_files.describe(model)
    glossary = {}
    if options.glossary:
        languages = manifest["source"], manifest["target"]
        glossary = read_terms(options.glossary, *languages, encoding=options.encoding)
    beam = BeamConfig(options.beam_width, options.length_penalty)
    choices = EngineOptions(
        beam, options.portable, options.exact, options.precision, glossary, options.formality
    )
    from nmt_export.export import export

    print(export(model, options.output, choices, drop_glossary=options.no_glossary))
