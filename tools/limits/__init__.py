"""Derives each chip's operator limits from checkouts of CANN's operator repositories."""
