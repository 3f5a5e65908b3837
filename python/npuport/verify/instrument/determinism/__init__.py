"""Makes two runs comparable: the same seeds, clocks, random numbers and tie-breaks."""
