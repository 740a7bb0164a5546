"""The Transformer as Keras layers: one statement of it, for training and for the bundle.

Shapes: B sentences, T and S lengths, N tokens, H heads, G key heads, D head size, W width,
V vocabulary. Token vectors are "rows": [B, T, W], or [N, W] under a layout that packs them.
"""
