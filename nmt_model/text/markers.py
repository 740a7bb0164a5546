"""The characters that stand for protected spans while a row is being cut into sentences."""

from nmt_model.tokenization.vocabulary import SLOT_PIECES

WORD, OPENING_TAG, CLOSING_TAG, BLOCK_TAG, DECORATION = SLOT_PIECES[:5]
# Follows a full stop that ends no sentence. A user's own would have been protected.
HOLD = "\ue100"
