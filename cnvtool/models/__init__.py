"""The model registry, model cards and the inference back ends."""
