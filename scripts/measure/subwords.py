"""Cut the benchmark's text into subwords, as a user of another toolkit must before training.

It reads PART.text.LANGUAGE in the working directory, and writes PART.LANGUAGE and vocabulary.LANGUAGE.
It needs only SentencePiece, so that the peers are charged for nothing else.
"""

import io
import sys
from pathlib import Path

import sentencepiece


def cut(language: str, size: int) -> None:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        input=f"train.text.{language}",
        model_writer=model,
        model_type="bpe",
        vocab_size=size,
        character_coverage=1.0,
        minloglevel=2,
    )
    subwords = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = subwords.id_to_piece(list(range(3, size)))  # The first three are the special tokens.
    Path(f"vocabulary.{language}").write_text("".join(f"{piece}\n" for piece in pieces), "utf-8")
    for text in Path().glob(f"*.text.{language}"):
        rows = subwords.encode(text.read_text("utf-8").splitlines(), out_type=str)
        Path(text.name.replace(".text", "")).write_text(
            "".join(f"{' '.join(row)}\n" for row in rows), "utf-8"
        )


if __name__ == "__main__":
    for language in ("de", "en"):
        cut(language, int(sys.argv[1]))
