"""The verb `import`."""

import argparse
from pathlib import Path
from typing import Any

from nmt_model.errors import ConfigError
from nmt_model.importers.locate import canonical_pair, open_checkpoint
from nmt_model.storage.folders import require_unused


def add_verbs(verbs: Any) -> None:
    parser = verbs.add_parser(
        "import", help="turn a Marian (OPUS-MT) or T5 checkpoint into a model"
    )
    add = parser.add_argument
    add("checkpoint", metavar="SOURCE", help="a folder, or a name on the Hugging Face hub")
    add("-o", "--output", required=True, type=Path, metavar="MODEL")
    add("--source", metavar="LANG", help="needed if the checkpoint reads several languages")
    add("--target", metavar="LANG", help="needed if it writes several")
    add("--prefix", metavar="TEXT", help="before each source, for a pair that it does not list")
    parser.set_defaults(run=_import)


def _import(options: argparse.Namespace) -> None:
    from nmt_model.importers.conversion import convert, direction_of
    from nmt_model.importers.family import Direction

    source, target = canonical_pair(options.source, options.target)
    require_unused(options.output)
    checkpoint = open_checkpoint(options.checkpoint)
    if options.prefix is None:
        direction = direction_of(checkpoint, source, target)
    elif source and target:
        direction = Direction(source, target, options.prefix.strip())
    else:
        raise ConfigError("--prefix needs --source and --target too")
    convert(checkpoint, direction).save(options.output)
    print(options.output)
