"""The ways of learning: what each gathers, and its loss."""
