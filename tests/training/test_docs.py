import dataclasses
import re
import tomllib
from pathlib import Path

from nmt_model.config import Settings

ROOT = Path(__file__).parents[2]


def test_the_manual_gives_every_setting_with_its_default():
    page = (ROOT / "docs" / "training.md").read_text("utf-8")
    for section, defaults in dataclasses.asdict(Settings()).items():
        table = page.partition(f"| `[{section}]` |")[2].partition("\n\n")[0]
        listed = dict(re.findall(r"^\| `(\w+)` \|([^|]*)\|", table, re.MULTILINE))
        assert listed.keys() == defaults.keys()
        for key, default in defaults.items():
            if default not in (None, {}):
                assert tomllib.loads(f"value = {listed[key].strip(' `')}")["value"] == default, key
