"""The Keras network made quick for translation: weights folded, and its leaf layers swapped."""
