"""The recipe's rules, on sentences of our own."""

import importlib
import re
from pathlib import Path

import pytest

from nmt_model.config import Settings

RECIPE = Path(__file__).parents[2] / "recipes" / "en-es"


@pytest.fixture(scope="module")
def corpora():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(RECIPE)
        yield importlib.import_module("corpora")


@pytest.fixture(scope="module")
def label(corpora):
    return corpora.Labeller(pair for path in RECIPE.glob("*.tsv.gz") for pair in corpora.read(path))


@pytest.mark.parametrize(
    ("source", "target", "tags"),
    [
        ("Check the address again.", "Comprueba la dirección otra vez.", ["informal"]),
        ("Check the address again.", "Compruebe la dirección otra vez.", ["formal"]),
        ("Don't send it yet.", "No lo envíes todavía.", ["informal"]),
        ("Please send me a copy.", "Por favor, envíeme una copia.", ["formal"]),
        ("Did you cancel it?", "¿Lo cancelaste?", ["informal"]),
        ("Did you cancel it?", "¿Lo canceló?", ["formal"]),
        ("I can help you.", "Puedo ayudarte.", ["informal"]),
        ("Your parcel is late.", "Su paquete llega tarde.", ["formal"]),
        ("Her parcel is late.", "Su paquete llega tarde.", ["formal", "informal"]),
        ("Check the address", "Comprobar la dirección", ["formal", "informal"]),
        ("You can keep your seat.", "Puedes conservar su asiento.", []),
        ("Do you want it?", "¿Lo queréis?", []),
    ],
)
def test_pairs_are_tagged_by_their_form_of_address(label, source, target, tags):
    assert re.findall(r"\w+", label(source, target)) == tags


def test_kept_pairs_have_the_same_numbers_on_both_sides(corpora):
    pairs = [
        ("It has 3 doors.", "Tiene tres puertas."),
        ("We sold 12,500 of them.", "Vendimos 12 500."),
        ("It is on the 3rd floor.", "Está en la tercera planta."),
    ]
    kept = [target for _, target in corpora.cleaned("any", pairs)]
    assert kept == ["Vendimos 12.500.", "Está en la 3.ª planta."]


@pytest.mark.parametrize("kind", ["people", "dates", "numbers"])
def test_frames_are_filled_alike_on_both_sides(corpora, kind):
    for pair in corpora.Generator().filled(kind, 400):
        assert not re.search(r"[<>\[\]|]", "".join(pair))
        assert corpora.with_same_numbers(*pair) == pair


def test_the_settings_are_valid():
    assert Settings().override_from(RECIPE / "general.toml").data.default_tag == "informal"


def test_a_step_holds_each_label_in_its_own_language(corpora):
    labels = [("Buy", "Comprar"), ("Sign out", "Salir"), ("It is too long.", "Es demasiado largo.")]
    pairs = list(corpora.steps(labels, 50))
    for english, spanish in labels:
        assert [english in source for source, _ in pairs] == [spanish in t for _, t in pairs]
    assert all("Buy" in source or "Sign out" in source for source, _ in pairs)
    assert not any("too long" in source or "<" in source for source, _ in pairs)
