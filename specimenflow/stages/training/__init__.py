"""The jobs of the `train` stage."""
