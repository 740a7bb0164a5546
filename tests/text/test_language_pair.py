import pytest

from nmt_model.errors import ModelError
from nmt_model.text.language_pair import WORD_FORMS, LanguagePair
from support.untrained import toy_vocabulary


def test_word_forms_that_were_emptied_are_refused(tmp_path):
    LanguagePair("en", "xx", toy_vocabulary(), ("cat", "Tom")).save(tmp_path)
    assert LanguagePair.load(tmp_path, "en", "xx").word_forms == ("cat", "Tom")
    (tmp_path / WORD_FORMS).write_text("")
    with pytest.raises(ModelError, match="has 0 of its 2 words"):
        LanguagePair.load(tmp_path, "en", "xx")
