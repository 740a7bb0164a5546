"""Over either route, a server gives what the local translator gives."""

import json
import math
import subprocess
import sys

import pytest

from nmt_model.errors import ServerError
from nmt_model.translation import contract
from nmt_serving import Translator
from nmt_serving.translator import SERVER_REQUEST_ROWS
from support.servers import ROUTES

pytestmark = pytest.mark.slow

AWKWARD_ROWS = [
    "Good night. See you tomorrow.",
    "",
    'She said "no" \\ {"b64": "AA=="}',
    "Café \U0001f389\u2028two\nlines",
    b"nul\0",
    b"caf\xe9",
    "lone \ud800",
    "a" * (contract.MAX_ROW_BYTES + 5),
    "Yes.",
]


@pytest.fixture
def urls(server):
    return server.urls


@pytest.fixture(params=ROUTES)
def url(request, urls):
    return urls[request.param]


@pytest.fixture
def remote(url):
    with Translator.connect(url) as connected:
        yield connected


def assert_same(results, expected):
    """Scores move a little with the rows that share a batch."""
    assert [(r.text, r.status) for r in results] == [(r.text, r.status) for r in expected]
    assert [r.score for r in results] == pytest.approx([r.score for r in expected], abs=1e-3)


@pytest.mark.parametrize("method", ["greedy", "beam", "nbest", "align"])
def test_awkward_rows_give_the_local_results(remote, translator, method):
    results = getattr(remote, method)(AWKWARD_ROWS)
    assert_same(results, getattr(translator, method)(AWKWARD_ROWS))
    assert [r.status for r in results[5:8]] == ["invalid_utf8", "invalid_utf8", "too_long"]


def test_score_gives_the_local_results(remote, translator):
    pair = AWKWARD_ROWS, AWKWARD_ROWS[::-1]
    results, expected = remote.score(*pair), translator.score(*pair)
    assert [(r.tokens, r.status) for r in results] == [(r.tokens, r.status) for r in expected]
    totals = [r.log_probability for r in expected]
    assert [r.score for r in results] == pytest.approx(totals, rel=1e-3)


def test_links_name_words_by_their_characters(remote, translator):
    text = "\U0001f389 The dog eats bread."
    (result,) = remote.align([text])
    assert result.links == translator.align([text])[0].links
    words = {result.text[slice(*link.target)]: text[slice(*link.source)] for link in result.links}
    assert words["perro"] == "dog"


def test_options_are_honoured_or_refused_row_by_row(remote, translator):
    options = {
        "beam_width": [3, 1, 2, 2, 2, 2**40, -(2**40), 2],
        "length_penalty": [0.6, 0, math.nan, math.inf, 1e300, 1, 1, 1],
        "max_length": [0, 2, 0, 0, 0, 0, 0, 2**40],
    }
    texts = ["The boy is in the garden."] * 8
    results, expected = remote.nbest(texts, **options), translator.nbest(texts, **options)
    assert [r.status for r in results[2:7]] == [contract.INVALID_OPTION] * 5
    assert (results[0].text, results[0].score) == (results[0][0].text, results[0][0].score)
    assert (results[2].text, results[2].score) == ("", 0.0)
    assert_same(results, expected)
    for alternatives, local in zip(results, expected, strict=True):
        assert_same(alternatives, local)


def test_a_served_bundle_tells_its_languages_and_options(remote, translator):
    told = remote.manifest
    assert {"source", "target", "lowercase", "options"} <= told.keys()
    assert told.items() <= translator.manifest.items()


def test_no_rows_give_no_results(remote):
    assert remote.greedy([]) == remote.beam([]) == remote.nbest([]) == remote.score([], []) == []


def test_a_job_larger_than_a_request_keeps_its_order(remote, translator):
    texts = [f"Room {number}." for number in range(SERVER_REQUEST_ROWS + 20)]
    assert_same(remote.greedy(texts), translator.greedy(texts))


def test_the_url_picks_a_model_and_version(url, bundle, translator):
    with Translator.connect(f"{url}/v1/models/nmt/versions/{bundle.name}") as pinned:
        assert_same(pinned.greedy(["Yes."]), translator.greedy(["Yes."]))
    for path in ("other", "nmt/versions/999", "nmt/labels/absent"):
        with (
            Translator.connect(f"{url}/v1/models/{path}") as absent,
            pytest.raises(ServerError, match=f"{path} is not served"),
        ):
            absent.greedy(["Yes."])


def test_translate_prints_the_local_lines(nmt, url, translator):
    lines = [b"Good night.", b"", b"\xff", b"Yes."]
    done = nmt("translate", "--server", url, stdin=b"\n".join(lines))
    assert done.stdout.decode().splitlines() == [r.text for r in translator.beam(lines)]
    assert (done.returncode, done.stderr) == (
        1,
        b"nmt: line 3 was refused: it is not valid UTF-8\n",
    )


def test_evaluate_scores_the_local_translations_as_perfect(nmt, urls, translator, tmp_path):
    texts = ["The boy is in the garden with his dog.", "I would like a cup of coffee, please."]
    pairs = zip(texts, translator.beam(texts), strict=True)
    (tmp_path / "test.tsv").write_text("".join(f"{a}\t{b.text}\n" for a, b in pairs), "utf-8")
    done = nmt("evaluate", tmp_path / "test.tsv", "--json", "--server", urls["http"])
    assert json.loads(done.stdout)["chrf"] == pytest.approx(100)


def test_libraries_are_imported_only_when_needed(urls):
    script = """
import sys
import nmt_model.__main__
from nmt_serving import Translator
assert not {"requests", "grpc", "tensorflow"} & set(sys.modules)
assert Translator.connect(sys.argv[1]).greedy(["Yes."])[0].text
assert not {"grpc", "tensorflow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, urls["http"]], check=True, timeout=60)
