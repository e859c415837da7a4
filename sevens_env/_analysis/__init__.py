"""One position, or one game, priced by the reading search."""
