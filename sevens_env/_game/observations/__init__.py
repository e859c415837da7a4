"""What a seat sees: the encodings, and writing, checking and decoding them."""
