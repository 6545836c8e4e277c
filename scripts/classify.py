"""Attention pooling in a sentence classifier: which words make a review good, bad or neither?

Run it with the Python that has mtattn installed. It takes a few seconds.
"""

from itertools import chain
from random import Random

import torch
from torch import Tensor, nn

from mtattn.nn import AttentionPooling

CLASSES = ["bad", "good", "neutral"]
VERDICTS = [["dull", "awful", "clumsy"], ["lovely", "superb", "moving"], ["french", "new"]]
OPENINGS = ["", "to be honest", "my sister thought", "we saw it on sunday and", "in the end"]
SUBJECTS = ["the film was", "the music is", "that last scene seemed", "the acting was"]
ENDINGS = ["", "from start to finish", "as usual", "and we went home by bus", "if you ask me"]
WORDS = sorted({*" ".join([*OPENINGS, *SUBJECTS, *ENDINGS]).split(), *chain(*VERDICTS)})


class Classifier(nn.Module):
    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(WORDS), width)
        self.pooling = AttentionPooling(input_size=width, hidden_size=width)
        self.output = nn.Linear(width, len(CLASSES))

    def forward(self, sentences: list[list[str]]) -> tuple[Tensor, Tensor]:
        ids = [torch.tensor([WORDS.index(word) for word in sentence]) for sentence in sentences]
        vectors = self.embedding(nn.utils.rnn.pad_sequence(ids, batch_first=True))  # (B, K, H)
        pooled, weights = self.pooling(vectors, valid_lens=torch.tensor([*map(len, ids)]))  # (B, H), (B, K)
        return self.output(pooled), weights


def reviews(rng: Random) -> tuple[list[list[str]], Tensor]:
    """Every review that the parts can make, shuffled, with its label."""
    rows = [
        (f"{opening} {subject} {verdict} {ending}".split(), label)
        for opening in OPENINGS
        for subject in SUBJECTS
        for label, verdicts in enumerate(VERDICTS)
        for verdict in verdicts
        for ending in ENDINGS
    ]
    rng.shuffle(rows)
    return [sentence for sentence, _ in rows], torch.tensor([label for _, label in rows])


if __name__ == "__main__":
    torch.manual_seed(0)
    sentences, labels = reviews(Random(0))
    model = Classifier()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(10):
        for start in range(200, len(sentences), 50):  # the first 200 are kept for the test
            logits, _ = model(sentences[start : start + 50])
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, labels[start : start + 50]).backward()
            optimizer.step()

    logits, weights = model(sentences[:200])
    print(f"Right on {(logits.argmax(1) == labels[:200]).float().mean():.0%} of 200 unseen reviews.")
    print("Nobody told it which words matter. These are the weights of 0.05 and more:\n")
    for sentence, scores, row in zip(sentences[:6], logits, weights.tolist(), strict=False):
        words = (f"[{word} {a:.2f}]" if a >= 0.05 else word for word, a in zip(sentence, row, strict=False))
        print(f"{CLASSES[scores.argmax()]:>7}:", *words)
