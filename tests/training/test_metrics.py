import pytest

from nmt_model.training.metrics import make_metrics

SENTENCES = {
    "zho_Hans": "我们今天下午去公园散步",
    "cmn": "我们今天下午去公园散步",
    "zh-TW": "我們今天下午去公園散步",
    "jpn_Jpan": "今日は公園を散歩します",
    "th": "วันนี้เราไปเดินเล่นที่สวน",
    "ko": "오늘 공원에서 산책합니다",
}


@pytest.mark.parametrize("language", SENTENCES)
def test_bleu_sees_inside_text_with_few_spaces(language):
    reference = SENTENCES[language]
    bleu = make_metrics(language, [reference])["bleu"]
    assert 70 < bleu.corpus_score([reference[:-1]], None).score < 100


def test_a_lower_cased_model_is_not_marked_down_for_its_case():
    metrics = make_metrics("es", ["Ana vive en Lima."], lowercase=True).values()
    assert {round(m.corpus_score(["ana vive en lima."], None).score) for m in metrics} == {100}
