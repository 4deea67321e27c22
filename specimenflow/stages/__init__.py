"""One module a stage: read its inputs, compute, write its outputs."""
