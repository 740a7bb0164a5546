"""Vocabularies, and the graphs that turn text into their ids and back."""
