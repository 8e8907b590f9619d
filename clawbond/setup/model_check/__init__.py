"""Whether a model is fit to speak for its owner, from its answers to model-labelled situations."""
