"""What a port carries. It runs on Python 3.8 and later, and imports nothing else of npuport."""
