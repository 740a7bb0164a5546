"""What the built-in model's bundle makes of ordinary text."""

import random
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest
from babel import Locale

from nmt_model.storage import model_files
from nmt_serving import Translator

SENTENCES = [
    f"{who} {what} {when}."
    for who in ("We", "The children", "My two sisters", "Ana and 12 friends")
    for what in ("eat fish", "want to read this old book", "paid 1500 euros for the house")
    for when in ("today", "on Monday", "when it rains and nobody else is at home")
]


@pytest.fixture(params=["greedy", "beam"])
def translate(request, translator):
    return lambda text: getattr(translator, request.param)([text])[0].text


def test_it_fits_in_the_package():
    assert sum(path.stat().st_size for path in model_files.BUILT_IN.iterdir()) < 25_000_000


def test_layout_and_case_follow_the_source(translate):
    thanks, night, dog = map(translate, ["Thank you.", "Good night.", "We have a dog"])
    assert translate("  Thank you.\r\n\r\n\tGood night.\n") == f"  {thanks}\r\n\r\n\t{night}\n"
    assert translate("WE HAVE A DOG") == dog.upper()
    assert translate("We Have A Dog") == dog
    assert translate("we have a dog") == dog.lower()


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("You should *never* share your password.", r"\*(nunca|jamás)\*"),
        ("You must _not_ restart the server.", r"_no_ "),
        ("Please do **not** share it.", r"^(?!.*\bno\b.*\bno\b).*\*\*no\*\*"),
        ('Click <a href="/x">the red button</a>.', r'"/x">[^<]*botón rojo</a>'),
        (
            'Click <a href="/buy">Buy</a> in the <a href="/cancel">Cancel order</a> window.',
            r'^(?=.*"/buy">compra\w*</a>).*"/cancel">[^<]*cancel',
        ),
        ('<string name="r">{repo} GitHub repository</string>', r"^<string [^<]+</string>$"),
        ("See the [installation guide](docs/install.md#linux).", r"\[\w+ de instalación\]\(docs"),
        ("I have a <b>big <i>red</i> dog</b>.", r"<b>[^<]*perro[^<]*<i>rojo</i>[^<]*</b>"),
        ("<b>Why?</b> It is late.", r"^<b>¿\w+ qué\?</b> "),
        ("&Open a file", r"^&abr[^&]+$"),
        ("%s's %s is ready.", r"^(?!.*%s de %s).*%s.*%s"),
        ("Level 80 unlocked!", r"nivel 80 \w+"),
        ("The readings were 7, 9, 3, 9.", r" 7, 9, 3(,| y) 9\.$"),
        ("{n, plural, one {# file} other {# files}}", r"one \{# archivo\} other \{# archivos\}"),
        ("{n, plural, =1 {# new reply} other {No}}", r"=1 \{# (nueva respuesta|respuesta nueva)\}"),
        ("{n, plural, one {Save 1 dollar on # item} other {No}}", r"1 dólar \w+ (# \w+|\w+ #)\}"),
        ("{n, selectordinal, other {It is your #th birthday.}}", r"#\.?º cumpleaños"),
        ("We live on the 101st floor.", r"^vivimos en (el piso|la planta) 101(\.?[ºª])?\.$"),
        ("Delete the selected file(s)?", r"archivo"),
        ("Hi Mom,", r"^hola,? mamá,$"),
        ("1 Main Street, Apt 11", r"^\D*1\D+11$"),
        ("from the 1st to the 17th for 8 people", r"^\D+1\D+17\D+8 personas$"),
        ("Take the 5th exit, then drive 0.5 miles.", r"^\D+5\D+0,5 millas\.$"),
        ("He was born on October 31, 1832.", r"31 de octubre de 1832"),
        ("I have 1 dog and 2 cats.", r"1 perro .* 2 gatos"),
        ("Dear John Baker,", r"^(estimado|querido) John Baker,$"),
        ("Hi Siobhan, Nguyen will call you tomorrow.", r"Siobhan.*Nguyen.*mañana"),
    ],
)
def test_marks_numbers_and_names_land_in_the_right_place(translate, text, pattern):
    assert re.search(pattern, translate(text), re.IGNORECASE)


@pytest.mark.parametrize(
    ("label", "pattern"),
    [
        ("Log out", "Cerrar sesión"),
        ("Sign up", "Registrarse|Regístrate"),
        ("Save", "Guardar"),
        ("Add to cart", "(Añadir|Agregar) al carrito"),
        ("Sat, Aug 14", "Sáb.*14.*ago.*"),
        ("Yellow Wool Jumper", "(Jersey|Suéter) (de lana amarill[oa]|amarillo de lana)"),
        ("Delete {count} files?", r"¿\w+ \{count\} archivos\?"),
    ],
)
def test_a_label_has_its_usual_sense(translate, label, pattern):
    assert re.fullmatch(pattern, translate(label))


def test_weekdays_months_and_countries_are_right_alone(translator):
    english, spanish = Locale("en"), Locale("es")
    names = {
        name: getattr(spanish, kind)["format"]["wide"][key]
        for kind in ("days", "months")
        for key, name in getattr(english, kind)["format"]["wide"].items()
    }
    for code in ("US", "GB", "DE", "FR", "JP", "CN", "BR", "MX", "CH", "NL", "JO", "GE", "ZA"):
        names[english.territories[code]] = spanish.territories[code]
    found = {name: row.text for name, row in zip(names, translator.beam(names.keys()), strict=True)}
    assert found == {name: text[0].upper() + text[1:] for name, text in names.items()}


def test_a_row_keeps_the_form_of_address_that_was_asked_for(translator):
    row = "Have you lost your key? Call us if you need help. We will wait for you."
    with Translator.load(formality="formal") as formal:
        polite, usual = (each.beam([row])[0].text for each in (formal, translator))
    assert re.search(r"\bsu llave.*Llámenos si necesita\b", polite)
    assert not re.search(r"\bte\b", polite, re.IGNORECASE)
    assert re.search(r"\btu llave.*Llámanos si necesitas.*Te esperaremos", usual)


def test_words_agree_with_a_glossary_term():
    with Translator.load(glossary={"ticket": "incidencia"}) as translator:
        assert translator.greedy(["The ticket has been closed."])[0].text.startswith(
            "La incidencia"
        )


def test_align_links_each_word_in_the_text_as_it_was_sent(translator):
    texts = [
        "Hello.",
        "<p>Caf&eacute; ☕: the <b>red</b> dog of https://a.com is\nhere &amp; there.</p>",
    ]
    aligned = translator.align(texts)
    assert [row.text for row in aligned] == [row.text for row in translator.beam(texts)]
    links = {
        aligned[1].text[slice(*link.target)]: texts[1][slice(*link.source)]
        for link in aligned[1].links
    }
    expected = {
        "Café": "Caf&eacute;",
        "perro": "dog",
        "rojo": "red",
        "https://a.com": "https://a.com",
    }
    assert links.items() >= expected.items()


def test_nbest_leaves_out_what_was_cut_off(translator):
    text = "I want to go to the library."
    whole = {entry.text for entry in translator.nbest([text], beam_width=32)[0]}
    for limit in range(3, 14):
        (row,) = translator.nbest([text], max_length=limit)
        assert row.status == "truncated" or row[0].text in whole
        assert all(entry.text.endswith((".", "!")) for entry in list(row)[1:])


def test_a_plain_sentence_is_the_same_by_the_short_way_and_the_long_way(translator):
    """One untidy row sends its whole request through every stage."""
    texts = [*SENTENCES[:27], "I don't know Tom, I think.", "A well-known man is here!", "Is it I?"]
    beside = translator.greedy([*texts, "<b>Dear</b> Ann Hill,\n(5)"])
    assert [row.text for row in beside[:-1]] == [row.text for row in translator.greedy(texts)]


@pytest.mark.parametrize("name", ["Sarah", "James", "María", "Carlos García"])
def test_a_name_on_its_own_line_is_copied(translate, name):
    assert translate(name) == name


def test_a_paragraph_is_its_sentences(translate):
    sentences = ["Dr. Vega and J. Ruiz paid 3.50 euros.", "We are late!", "Can you call Ana?"]
    assert translate(" ".join(sentences)) == " ".join(map(translate, sentences))


@pytest.mark.parametrize(
    "template",
    [
        '"{} {}"',
        "({} {})",
        "<b>{}</b><i>{}</i>",
        "-{}&nbsp;{}",
        r"{}\n{}",
        "<i>- {}\n- {}</i>",
    ],
)
def test_punctuation_around_sentences_stays(translate, template):
    sentences = ["Go home.", "It is late."]
    translations = [translate(sentence) for sentence in sentences]
    assert translate(template.format(*sentences)) == template.format(*translations)


@pytest.mark.parametrize("ending", [",", "...", ":", " --"])
def test_a_sentence_that_trails_off_still_does(translate, ending):
    assert re.fullmatch(rf".*\w{re.escape(ending)}", translate(f"Please wait{ending}"))


def test_a_shouted_word_is_understood(translate):
    assert translate("I am NOT happy.") == translate("I am not happy.")
    assert translate("They told US.") != translate("They told us.")


def test_typography_makes_no_difference(translate):
    typed = unicodedata.normalize("NFD", "José didn’t say\u00a0“hello”\u200b.")
    assert translate(typed) == translate('José didn\'t say "hello".')


def test_no_full_stop_is_added(translator):
    results = translator.beam([sentence[:-1] for sentence in SENTENCES])
    assert not any(result.text.endswith(".") for result in results)


@pytest.mark.parametrize("signature", ["greedy", "beam"])
def test_a_row_is_the_same_alone_in_any_batch_and_among_other_callers(translator, signature):
    search = getattr(translator, signature)
    alone = {text: search([text])[0] for text in SENTENCES}
    batches = [random.Random(size).choices(SENTENCES, k=size) for size in (2, 9, 20, 33, 50, 300)]
    with ThreadPoolExecutor(6) as pool:
        for batch, results in zip(batches, pool.map(search, batches), strict=True):
            assert [r.text for r in results] == [alone[text].text for text in batch]
            assert [r.score for r in results] == pytest.approx(
                [alone[t].score for t in batch], abs=1e-3
            )


def test_nbest_starts_with_the_beam_result_and_has_no_repeats(translator):
    for best, row in zip(translator.beam(SENTENCES), translator.nbest(SENTENCES), strict=True):
        assert (row[0].text, row[0].score) == (best.text, pytest.approx(best.score, abs=1e-3))
        assert len({entry.text for entry in row}) == len(row) > 1


def test_score_prefers_the_right_translation_and_adds_up_sentences(translator):
    sources = [
        "I have {n} dogs.",
        "I have {n} dogs.",
        "Good night.",
        "I have {n} dogs. Good night.",
    ]
    targets = [
        "Tengo {n} perros.",
        "Ella come {n} pan.",
        "Buenas noches.",
        "Tengo {n} perros. Buenas noches.",
    ]
    right, wrong, second, both = translator.score(sources, targets)
    assert wrong.log_probability + 5 < right.log_probability < 0
    assert both.log_probability == pytest.approx(
        right.log_probability + second.log_probability, abs=1e-3
    )
    assert both.tokens == right.tokens + second.tokens


def test_score_takes_any_lengths(translator):
    long = "the dog and " * 300
    results = translator.score([long, "", "Hi.", long], ["Sí.", "Hola.", "", long])
    assert all(result.status == "ok" and result.log_probability < 0 for result in results)
    assert results[3].tokens >= 900


def test_the_portable_bundle_translates_the_same(translator, portable_bundle):
    texts = [*SENTENCES, "I won! 🎉 Call Łukasz.", "", "WHERE IS <b>IT</b>?"]
    portable = Translator.load(portable_bundle)
    assert [r.text for r in portable.beam(texts)] == [r.text for r in translator.beam(texts)]


def test_one_text_instead_of_a_list_is_refused(translator):
    with pytest.raises(TypeError, match="list of texts"):
        translator.beam("Good night.")
