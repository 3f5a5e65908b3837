"""The operator generator, `npuport op`. Only the package `device` imports torch."""
