"""Mutation testing of the verifier: plants edits in ported files, and counts the verdicts."""
