"""What can be fuzzed. A module here is a target, and has:

- `samples() -> list[Sample]`: good inputs to start from.
- `WORDS`: pieces of text that mean something to this reader, to be put in anywhere. In one, `@@`
  stands for the text that it replaces.
- `check(sample)`: gives the sample to the reader, and raises if the reader breaks a promise. It
  catches the errors with which the reader is meant to reject bad input.
"""
