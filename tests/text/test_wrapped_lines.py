import pytest
import tensorflow as tf

from nmt_model.text.wrapped_lines import soft_breaks

FULL = "The committee has decided that the new library will open to the public"


@pytest.mark.parametrize(
    ("lines", "breaks"),
    [
        ([FULL, "in the spring."], "+"),
        ([f"> {FULL}", "> in the spring.", ">", "> It is big."], "+--"),
        ([f"- {FULL}", "  in the spring.", "- It is big."], "+-"),
        ([f"{FULL} in", "London."], "+"),
        ([f"- {FULL}", "  in the spring"], "+"),
        ([FULL, f"at https://example.com/{'a' * 120} when", "the spring comes."], "++"),
        ([FULL, f"{FULL[4:]} of", f"{FULL[4:]} West", "London."], "+++"),
        (["Thanks for that! Yes, I am in a small room with one such device", "Yes, I know."], "-"),
        (["I have replied and given details", "I have replied on the form."], "-"),
        (["I do not know who I am supposed to speak to", "Please help."], "-"),
        (["I think that these are counterfeit batteries", "9V ones are used here."], "-"),
        (["Dear Ana,", FULL, "in the spring.", "Best wishes,", "Tom"], "-+--"),
        ([f"{FULL}  ", "in the spring."], "-"),
        ([f"# {FULL}", "in the spring."], "-"),
        ([f"> {FULL}", "in the spring."], "-"),
        ([FULL, "The minister spoke."], "-"),
        ([f"{FULL}.", f"{FULL}.", "It is big."], "--"),
        ([f"{FULL} {FULL}", "in the spring."], "-"),
        (["It is short", "and goes on.", f"{FULL}."], "--"),
        (["Acme Limited", "12 High Street", "London"], "--"),
        (["hey are you coming to the party tonight or not", "let me know", "ok?"], "--"),
        (
            ["play some music by the beatles please", "wake me up at seven in the morning"] * 2,
            "---",
        ),
        (["- buy milk and eggs from the corner shop", "- call the bank."], "-"),
    ],
)
def test_only_evidence_of_wrapping_joins_lines(lines, breaks):
    found = soft_breaks(tf.constant(["\n".join(lines)]), "en")
    assert "".join("+" if is_soft else "-" for is_soft in found) == breaks
