"""The members of the default model, and how they are combined."""
