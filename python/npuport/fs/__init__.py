"""A user's files: finding and decoding them, changing them atomically, and their diffs."""
