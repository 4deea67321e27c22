"""Report sections that read a study's outputs."""
