"""The characters that stand for protected spans while a row is being cut into sentences."""

from nmt_model.tokenization.vocabulary import SLOT_PIECES

# FIELD is filled in by its place, so it has to keep its order. TERM comes from the glossary.
WORD, OPENING_TAG, CLOSING_TAG, BLOCK_TAG, DECORATION, FIELD, TERM, NAME = SLOT_PIECES[:8]
# Ends a short number while it is tokenized.
NUMBER_END = SLOT_PIECES[-1]
# Follows a full stop that ends no sentence. A user's own would have been protected.
HOLD = "\ue100"
