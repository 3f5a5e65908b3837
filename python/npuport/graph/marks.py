"""What a summary and a page call each mark of support."""

from npuport.language import translatable

MARK_NAMES = {
    "refused": translatable("refused"),
    "cpu-fallback": translatable("cpu-fallback"),
    "fusable": translatable("fusable"),
    "unknown": translatable("unknown"),
    "supported": translatable("supported"),
}
