"""Which pair of a checkpoint the user's languages pick."""

import json

import pytest

from nmt_model.errors import ConfigError, ModelError
from nmt_model.importers.checkpoint import Checkpoint
from nmt_model.importers.conversion import direction_of
from nmt_model.importers.locate import locate, model_for
from nmt_model.importers.marian_languages import MarianLanguages
from nmt_model.storage.model_files import BUILT_IN

ONE = MarianLanguages("one", "zho", "eng", [], ["zh", "en"])
CHINESE = MarianLanguages("zh", "eng", "zho", ["cmn", "cmn_Hant", "cmn_Hans", "yue_Hant"], [])
TO_ROMANCE = MarianLanguages("to", "en", "ROMANCE", ["fr", "pt", "pt_BR", "es_MX", "es"], [])
FROM_ROMANCE = MarianLanguages("from", "roa", "eng", [], ["it", "fr", "en"])
STRAY_TAG = MarianLanguages("stray", "en", "de", ["nld"], [])
SILENT = MarianLanguages("silent", "", "", [], [])


@pytest.mark.parametrize(
    ("model", "wanted", "expected"),
    [
        (ONE, (None, None), ("zh", "en", "")),
        (ONE, ("zh-TW", "en-GB"), ("zh", "en", "")),
        (CHINESE, (None, None), ("en", "zh-Hans", ">>cmn_Hans<<")),
        (CHINESE, (None, "zh-TW"), ("en", "zh-Hant", ">>cmn_Hant<<")),
        (CHINESE, ("en", "yue"), ("en", "yue-Hant", ">>yue_Hant<<")),
        (TO_ROMANCE, (None, "es"), ("en", "es", ">>es<<")),
        (TO_ROMANCE, (None, "pt-BR"), ("en", "pt-BR", ">>pt_BR<<")),
        (TO_ROMANCE, (None, "es-AR"), ("en", "es", ">>es<<")),
        (FROM_ROMANCE, ("fr", None), ("fr", "en", "")),
        (MarianLanguages("", "ca+es", "en", [], []), ("es", None), ("es", "en", "")),
        (MarianLanguages("", "sh", "en", [], ["hr", "en"]), ("hr", None), ("hr", "en", "")),
        (STRAY_TAG, (None, None), ("en", "de", "")),
        (SILENT, ("fi", "sv"), ("fi", "sv", "")),
    ],
)
def test_marian_directions(model, wanted, expected):
    assert model.direction(*wanted) == expected


@pytest.mark.parametrize(
    ("model", "wanted", "message"),
    [
        (ONE, ("en", "zh"), "but not from en"),
        (ONE, (None, "de"), "but not into de"),
        (TO_ROMANCE, (None, None), "into es, es_MX, fr, pt, pt_BR; choose one with --target"),
        (TO_ROMANCE, (None, "de"), "but not into de"),
        (FROM_ROMANCE, (None, None), "from it, fr; choose one with --source"),
        (FROM_ROMANCE, ("de", None), "but not from de"),
        (SILENT, ("fi", None), "does not name its target language; give --target"),
    ],
)
def test_pairs_that_marian_lacks(model, wanted, message):
    with pytest.raises(ModelError, match=message):
        model.direction(*wanted)


def t5(folder, **targets):
    tasks = {
        f"translation_en_to_{code}": {"prefix": f"to {name}: "} for code, name in targets.items()
    }
    config = {"model_type": "t5", "task_specific_params": tasks | {"summarization": {}}}
    (folder / "config.json").write_text(json.dumps(config))
    return Checkpoint(folder)


def test_t5_directions(tmp_path):
    two = t5(tmp_path, de="German", fr="French")
    assert direction_of(two, "en-US", "fr-CA") == ("en", "fr", "to French:")
    for wanted, message in {
        (None, None): "en to de, en to fr; choose with",
        ("de", "en"): "but not de to en",
        (None, "es"): "but not into es",
    }.items():
        with pytest.raises(ModelError, match=message):
            direction_of(two, *wanted)
    assert direction_of(t5(tmp_path), "es", "de").prefix == "translate Spanish to German:"
    with pytest.raises(ModelError, match="give --source and --target"):
        direction_of(t5(tmp_path), None, "de")


def test_a_pair_of_languages_picks_a_model():
    for pair in [(None, None), ("English", "es-MX"), ("eng_Latn", None), (None, "Español")]:
        assert locate(None, *pair) == BUILT_IN
    assert model_for("zho_Hans", "en-GB") == "Helsinki-NLP/opus-mt-zh-en"
    assert model_for("en", "Tagalog") == "Helsinki-NLP/opus-mt-en-tl"
    with pytest.raises(ConfigError, match="the same language"):
        locate(None, "en-US", "English")
    with pytest.raises(ModelError, match="the built-in model translates en to es, not en to de"):
        locate("built-in", target="German")
