"""The scripts that a review adds to a project."""
