"""ChatGLM-6B's tokenizer: SentencePiece, with pieces of its own for white space."""

import re
from typing import Any

from transformers import PreTrainedTokenizer

from npuport.errors import UsageError
from npuport.language import tr

_PIECES = {"\n": "<n>", "\t": "<|tab|>"} | {" " * n: f"<|blank_{n}|>" for n in range(2, 81)}
_SPACES = {piece: space for space, piece in _PIECES.items()}


class ChatGlmTokenizer(PreTrainedTokenizer):
    vocab_files_names = {"vocab_file": "ice_text.model"}  # noqa: RUF012
    model_input_names = ["input_ids", "attention_mask"]  # noqa: RUF012
    padding_side = "left"

    def __init__(
        self, vocab_file: str | None = None, num_image_tokens: int = 0, **settings: Any
    ) -> None:
        try:
            import sentencepiece
        except ImportError:
            raise UsageError(
                tr("ChatGLM-6B needs sentencepiece: pip install sentencepiece")
            ) from None
        if vocab_file is None:
            raise UsageError(tr("ChatGLM-6B's folder has no ice_text.model"))
        if num_image_tokens != 0:
            raise UsageError(
                tr("this is ChatGLM-6B's first release, with image tokens; use a later one")
            )
        try:
            self._pieces = sentencepiece.SentencePieceProcessor(model_file=vocab_file)
        except RuntimeError:
            raise UsageError(
                tr("{vocab_file} is no SentencePiece model", vocab_file=vocab_file)
            ) from None
        super().__init__(**settings)  # type: ignore[no-untyped-call]

    @property
    def vocab_size(self) -> int:
        return len(self._pieces)

    def get_vocab(self) -> dict[str, int]:
        return {self._pieces.id_to_piece(index): index for index in range(self.vocab_size)}

    def _tokenize(self, text: str, **options: Any) -> list[str]:
        text = re.sub(r"[\n\t]| {2,80}", lambda space: _PIECES[space[0]], text)
        return list(self._pieces.encode(text, out_type=str))

    def _convert_token_to_id(self, token: str) -> int:
        return int(self._pieces.piece_to_id(token))

    def _convert_id_to_token(self, index: int) -> str:
        """The model's head has more rows than there are pieces."""
        return str(self._pieces.id_to_piece(index)) if index < self.vocab_size else ""

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        text = self._pieces.decode_pieces([token for token in tokens if token])
        return re.sub(r"<n>|<\|\w+\|>", lambda piece: _SPACES.get(piece[0], piece[0]), text)

    def build_inputs_with_special_tokens(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        gap, start, end = map(self._convert_token_to_id, ("[gMASK]", "<sop>", "<eop>"))
        return [*token_ids_0, gap, start, *([] if token_ids_1 is None else [*token_ids_1, end])]
