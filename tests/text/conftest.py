import pytest

from nmt_export.export import export
from nmt_model.translation.options import EngineOptions
from nmt_serving import Translator
from support.echo import Echo
from support.untrained import untrained_model

GLOSSARY = {
    "Blue Fox": "⟦zorro⟧",
    "Blue Fox Pro": "⟦pro⟧",
    "Fox Pro Max": "⟦max⟧",
    "C++": "⟦c⟧",
    "IT": "⟦ti⟧",
    "can": "⟦lata⟧",
    "a.*(b": r"⟦\1$0⟧",
    "Xbox 360": "⟦consola⟧",
    "Node.js server": "⟦node⟧",
    "O'Neil café": "⟦bar⟧",
    "ticket": "incidencia",
    "tickets": "incidencias",
}


@pytest.fixture(scope="session")
def untrained_bundle(tmp_path_factory):
    """Random weights and a glossary. `align` stands for `beam`, whose graph it includes."""
    base, options = tmp_path_factory.mktemp("untrained"), EngineOptions(glossary=GLOSSARY)
    return export(untrained_model(), base, options, ["greedy", "align", "nbest"])


@pytest.fixture(scope="session")
def untrained(untrained_bundle):
    with Translator.load(untrained_bundle) as loaded:
        yield loaded


@pytest.fixture(scope="session", params=["untrained", "translator"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["greedy", "align", "nbest"])
def translate(request, either):
    """Each row's best text, from each kind of search on both random and trained weights."""
    return lambda rows: [row.text for row in getattr(either, request.param)(rows)]


@pytest.fixture(scope="session")
def echo():
    return Echo(known="é")
