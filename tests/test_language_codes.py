import pytest

from nmt_model.errors import ConfigError
from nmt_model.language_codes import canonical, closeness, closest, parse, primary_code, recognize

SPELLINGS = {
    "en": ["en", "EN", " en ", "eng", "eng_Latn", "English", "english"],
    "en-US": ["en-US", "en_us", "English (US)", "English (United States)", "American English"],
    "en-GB": ["en_GB", "en-UK", "English (UK)", "British English"],
    "de": ["ger", "deu", "deu_Latn", "German", "Deutsch"],
    "es": ["spa", "es_XX", "Espanol", "Español", "ESPAÑOL", "Castellano"],
    "es-ES": ["es-ES", "Spanish (Spain)"],
    "es-MX": ["spa-MX", "Spanish (es-MX)", "Spanish - Mexico"],
    "es-419": ["es-419", "Spanish (LATAM)", "Spanish (Latin America)", "Latin American Spanish"],
    "pt-BR": ["pt_BR", "Brazilian Portuguese", "Portuguese (Brazil)"],
    "zh": ["zho", "chi", "cmn", "Chinese", "Mandarin", "中文"],
    "zh-Hans": ["zho_Hans", "cmn_Hans", "Chinese (Simplified)", "Simplified Chinese"],
    "zh-Hant-TW": ["zh_hant_tw"],
    "ja": ["jpn_Jpan", "日本語"],
    "ru": ["rus_Cyrl", "Русский"],
    "ar": ["arb_Arab", "ara"],
    "he": ["iw", "heb"],
    "sr-Latn": ["srp_Latn"],
    "ceb": ["ceb", "Cebuano"],
    "xx": ["xx", "XX"],
}


@pytest.mark.parametrize("tag", SPELLINGS)
def test_every_spelling_gives_the_usual_tag(tag):
    assert {text: str(parse(text)) for text in SPELLINGS[tag]} == dict.fromkeys(SPELLINGS[tag], tag)
    assert canonical(tag) == tag


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("eng_Latn", "English", 2),
        ("es", "es-MX", 1),
        ("es-ES", "es-MX", 0),
        ("zh", "zh-TW", 1),
        ("zh-CN", "zho_Hans", 1),
        ("zh-TW", "zho_Hans", 0),
        ("cmn_Hant", "zh-Hans", 0),
        ("nob", "no", 1),
        ("es", "pt", 0),
        ("xx", "yy", 0),
    ],
)
def test_closeness(first, second, expected):
    assert closeness(first, second) == closeness(second, first) == expected


def test_the_closest_spelling_is_chosen():
    assert closest(["fra", "pt_BR", "por"], "pt") == "por"
    assert closest(["fra", "pt_BR", "por"], "pt-BR") == "pt_BR"
    assert closest(["fra"], "de") is None


@pytest.mark.parametrize("heading", ["key", "src", "notes", "en notes", "Sound", "ref", "", "()"])
def test_ordinary_headings_are_no_language(heading):
    assert recognize(heading, among=["en", "es"]) is None


def test_a_heading_may_be_in_an_expected_language():
    assert str(recognize("Inglés", among=["en", "es"])) == "en"
    assert str(recognize("Cebuano", among=["en", "ceb"])) == "ceb"
    assert str(recognize("xx", among=["en", "xx"])) == "xx"


def test_script_and_name():
    scripts = [parse(code).likely_script for code in ("zh", "zh-TW", "ja", "hi", "xx")]
    assert scripts == ["Hans", "Hant", "Jpan", "Deva", ""]
    assert (parse("ron").english_name, primary_code("zho_Hant")) == ("Romanian", "zh")


@pytest.mark.parametrize("text", ["", "../x", "Klingonese please", "e"])
def test_what_is_no_language_is_refused(text):
    with pytest.raises(ConfigError, match="is not a language"):
        canonical(text)
