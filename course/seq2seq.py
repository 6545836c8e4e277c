"""Why attention exists, in one file.

It trains a translation model twice, without attention and with it, and scores both by sentence length.

    pip install torch sacrebleu
    python seq2seq.py              # a tiny made-up language
    python seq2seq.py pairs.tsv    # your own pairs, one on each line: a sentence, a tab, its translation

You can also paste it into a notebook. Comments give the shapes of tensors: B sentences in a batch, S source
tokens, T target tokens, V words in the target vocabulary, and H for the width of any vector.
"""

import random
import re
import sys
from collections import Counter
from pathlib import Path

import sacrebleu
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

SEED = 1
STEPS = 700  # how many times the weights are updated. Real text needs several thousand
BATCH_SIZE = 32  # sentence pairs in each update
LEARNING_RATE = 0.02
WIDTH = 64  # numbers in a word's vector. The encoder's and the decoder's states have twice as many
LONGEST = 50  # tokens in a sentence
CHINESE = "\u3000-\u9fff\uff00-\uffef"  # its characters and punctuation

Words = list[str]
Pair = tuple[Words, Words]  # a source sentence and its translation, the target

# 1. The data.
# Our made-up language is English in capitals, without "the". An adjective follows its noun, and a verb comes
# last: "the old dog finds the cat" becomes "DOG OLD CAT FINDS". You can check a translation at a glance. The
# model cannot, because it gets each word as a number, and nothing tells it that "dog" is related to "DOG".

NOUNS = ["dog", "cat", "bird", "fox", "horse", "mouse", "king", "queen", "child", "cook", "nurse", "poet"]
ADJECTIVES = ["old", "young", "big", "small", "happy", "sad", "quick", "slow"]
VERBS = ["sees", "finds", "likes", "helps", "calls", "fears", "meets", "draws"]


def noun_phrase() -> Pair:
    noun, adjective = random.choice(NOUNS), random.choice(ADJECTIVES)
    if random.random() < 0.5:
        return ["the", noun], [noun]
    return ["the", adjective, noun], [noun, adjective]


def made_up_pair() -> Pair:
    clauses = random.choice([1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 5, 6, 7])  # As in real text, most are short.
    source: Words = []
    target: Words = []
    for _ in range(clauses):
        subject, verb, thing = noun_phrase(), random.choice(VERBS), noun_phrase()
        joiner = [random.choice(["and", "but", "because", "while"])] if source else []
        source += [*joiner, *subject[0], verb, *thing[0]]
        target += [*joiner, *subject[1], *thing[1], verb]
    return source, [word.upper() for word in target]


def read_pairs(path: str) -> list[Pair]:
    """Cut each sentence into tokens. A token is a Chinese character, a word or a punctuation mark."""
    try:
        lines = Path(path).read_text("utf-8-sig").lower().split("\n")
    except (OSError, UnicodeError) as error:
        sys.exit(f"Cannot read {path} as UTF-8 text: {error}")
    pairs = []
    for number, line in enumerate(lines, 1):
        sides = [re.findall(rf"[^\W{CHINESE}]+|\S", side) for side in line.split("\t")]
        if len(sides) > 1:
            pairs.append((sides[0], sides[1]))
        elif sides[0]:
            sys.exit(f"{path}, line {number}: put a tab between the sentence and its translation.")
    return pairs


PAD, UNKNOWN, START, END = range(4)  # PAD fills up short sentences. START and END frame a sentence.


class Vocabulary:
    """Gives each word a number. Words that occur only once are all UNKNOWN."""

    def __init__(self, sentences: list[Words]) -> None:
        counts = Counter(word for sentence in sentences for word in sentence)
        self.words = ["<pad>", "<unk>", "<s>", "</s>", *(word for word in counts if counts[word] > 1)]
        self.ids = {word: number for number, word in enumerate(self.words)}

    def encode(self, sentence: Words) -> Tensor:
        return torch.tensor([self.ids.get(word, UNKNOWN) for word in sentence] + [END])


# 2. The model.


class Encoder(nn.Module):
    """Reads the source with a GRU, from left to right and also from right to left."""

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, WIDTH)  # a learnt vector for each word
        self.gru = nn.GRU(WIDTH, WIDTH, batch_first=True, bidirectional=True)

    def forward(self, source: Tensor) -> tuple[Tensor, Tensor]:
        """Return a state h_i for each token (B, S, H), and one summary of each sentence (B, H)."""
        lengths = (source != PAD).sum(1)
        # Packing keeps the GRU from reading the padding.
        words = pack_padded_sequence(self.embedding(source), lengths, batch_first=True, enforce_sorted=False)
        packed, (rightward, leftward) = self.gru(words)
        states, _ = pad_packed_sequence(packed, batch_first=True)
        # The summary is each direction's last state. It is no wider for 50 words than for 5.
        return states, torch.cat([rightward, leftward], dim=-1)


class AdditiveAttention(nn.Module):
    """The cure: a new summary for each word that is written (Bahdanau et al. 2015)."""

    def __init__(self) -> None:
        super().__init__()
        self.W_q = nn.Linear(2 * WIDTH, WIDTH, bias=False)
        self.W_k = nn.Linear(2 * WIDTH, WIDTH, bias=False)
        self.w_v = nn.Linear(WIDTH, 1, bias=False)

    def forward(self, query: Tensor, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return the context (B, H) and the weights (B, S) for the decoder's state s, the query (B, H)."""
        # e_i = w_v · tanh(W_q s + W_k h_i) says how well source token i answers the query.
        scores = self.w_v(torch.tanh(self.W_q(query)[:, None] + self.W_k(states)))[:, :, 0]  # (B, S)
        # a = softmax(e) gives weights that sum to 1. The padding, where the mask is false, gets none.
        weights = scores.masked_fill(~mask, -torch.inf).softmax(-1)
        # c = Σ a_i h_i is the weighted average of the encoder's states.
        return (weights[:, None] @ states)[:, 0], weights


class Decoder(nn.Module):
    """Writes the translation one token at a time. It sees the source only through a context vector c."""

    def __init__(self, vocab_size: int, has_attention: bool) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, WIDTH)
        nn.init.normal_(self.embedding.weight, std=WIDTH**-0.5)  # so that the first logits are small
        self.bridge = nn.Linear(2 * WIDTH, 2 * WIDTH)
        self.cell = nn.GRUCell(3 * WIDTH, 2 * WIDTH)
        self.readout = nn.Linear(5 * WIDTH, WIDTH)
        self.norm = nn.LayerNorm(WIDTH, elementwise_affine=False)
        self.output_bias = nn.Parameter(torch.zeros(vocab_size))
        self.attention = AdditiveAttention() if has_attention else None

    def start(self, summary: Tensor) -> tuple[Tensor, Tensor]:
        """Return the first state and the first context: s_0 = tanh(W summary) and c_0 = summary."""
        return self.bridge(summary).tanh(), summary

    def step(
        self, previous: Tensor, hidden: Tensor, context: Tensor, states: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """Read the previous token (B,). Return the next token's logits (B, V), s_t, c_t and the weights."""
        word = self.embedding(previous)  # x_t
        hidden = self.cell(torch.cat([word, context], dim=-1), hidden)  # s_t = GRU([x_t; c_{t-1}], s_{t-1})
        # This is the only difference between our two models. Without attention, c stays the summary.
        context, weights = self.attention(hidden, states, mask) if self.attention else (context, None)
        features = self.norm(self.readout(torch.cat([hidden, context, word], dim=-1)))
        # A word's logit is its score: how well its embedding matches the features.
        return features @ self.embedding.weight.T + self.output_bias, hidden, context, weights


class Seq2Seq(nn.Module):
    def __init__(self, source_vocab_size: int, target_vocab_size: int, has_attention: bool) -> None:
        super().__init__()
        self.encoder = Encoder(source_vocab_size)
        self.decoder = Decoder(target_vocab_size, has_attention)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Return the logits (B, T, V) for each token of a known translation."""
        states, summary = self.encoder(source)
        hidden, context = self.decoder.start(summary)
        previous, all_logits = torch.full((len(source),), START), []
        for right_token in target.unbind(1):
            logits, hidden, context, _ = self.decoder.step(previous, hidden, context, states, source != PAD)
            all_logits.append(logits)
            # Teacher forcing: the next step reads the right token, whatever the model would have written.
            previous = right_token
        return torch.stack(all_logits, dim=1)


# 3. Training.


def loss(logits: Tensor, target: Tensor) -> Tensor:
    """The cross-entropy: the mean of -log p(right token), over all tokens that are not padding."""
    log_probabilities = logits.log_softmax(-1).gather(2, target[:, :, None])[:, :, 0]  # (B, T)
    return -log_probabilities[target != PAD].mean()


def train(model: Seq2Seq, examples: list[tuple[Tensor, Tensor]]) -> None:
    examples = sorted(examples, key=lambda example: len(example[0]))
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.3)
    # The learning rate rises at first, and then falls so that the weights settle.
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(step / 50, 1 - step / STEPS))
    for step in range(1, STEPS + 1):
        # A batch has sentences of similar length, which need little padding. Short ones come first, since
        # they are easier to learn from, and from half-way on, a batch can have any length.
        first = random.randrange(1 + int((len(examples) - BATCH_SIZE) * min(1, 2 * step / STEPS)))
        sources, targets = zip(*examples[first : first + BATCH_SIZE], strict=True)
        source, target = (pad_sequence(list(side), batch_first=True) for side in (sources, targets))

        batch_loss = loss(model(source, target), target)
        optimizer.zero_grad()
        batch_loss.backward()  # This finds how each weight affects the loss.
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)  # One odd batch must not undo what was learnt.
        optimizer.step()  # This moves each weight a little, in the direction that lowers the loss.
        schedule.step()
        if step % 100 == 0:
            print(f"  step {step} of {STEPS}, loss {batch_loss.item():.2f}", file=sys.stderr)


# 4. Translating.


@torch.no_grad()
def greedy(model: Seq2Seq, sentence: Tensor) -> tuple[list[int], list[Tensor]]:
    """Write the likeliest token, feed it back, and repeat until END. Return the tokens and their weights."""
    source = sentence[None]  # a batch of one
    (states, summary), mask = model.encoder(source), source != PAD
    hidden, context = model.decoder.start(summary)
    previous, tokens, rows = torch.tensor([START]), [], []
    for _ in range(2 * len(sentence) + 10):  # A poor model may never write END.
        logits, hidden, context, weights = model.decoder.step(previous, hidden, context, states, mask)
        previous = logits.argmax(-1)
        if previous == END:
            break
        tokens.append(int(previous))
        if weights is not None:
            rows.append(weights[0])
    return tokens, rows


# 5. The experiment.


def hold_out(pairs: list[Pair]) -> tuple[list[Pair], dict[str, list[Pair]]]:
    """Return the training pairs, and up to 100 test pairs of each length, which training never sees."""
    kept = [pair for pair in pairs if all(0 < len(side) <= LONGEST for side in pair)]
    print(f"{len(kept)} of {len(pairs)} pairs have 1 to {LONGEST} tokens on each side.", file=sys.stderr)
    if len(kept) < 10 * BATCH_SIZE:
        sys.exit("That is too few to learn from. A model needs thousands.")
    tenth, buckets = random.sample(kept, len(kept) // 10), {}
    for low in range(1, LONGEST, 10):
        if bucket := [pair for pair in tenth if low <= len(pair[0]) < low + 10]:
            buckets[f"{low}-{low + 9}"] = bucket[:100]
    tested = {tuple(source) for bucket in buckets.values() for source, _ in bucket}
    return [pair for pair in kept if tuple(pair[0]) not in tested], buckets


def print_map(source: Words, target: Words, rows: list[Tensor]) -> None:
    """Each row is a written word, and each column a source word. A number is a weight in percent."""
    labels = [f" {word}" if re.match(f"[{CHINESE}]", word) else f"{word:>3}" for word in [*source, "</s>"]]
    print(*labels)  # A Chinese character is as wide as two letters.
    for word, weights in zip(target, rows, strict=True):
        cells = [f"{100 * weight:3.0f}" if weight >= 0.05 else "  ." for weight in weights.tolist()]
        print(*(cell.rjust(len(label)) for cell, label in zip(cells, labels, strict=True)), "", word)


def main(path: str | None = None) -> None:
    torch.set_num_threads(1)  # These matrices are too small to share among cores.
    random.seed(SEED)
    pairs, buckets = hold_out(read_pairs(path) if path else [made_up_pair() for _ in range(20_000)])
    sources, targets = Vocabulary([pair[0] for pair in pairs]), Vocabulary([pair[1] for pair in pairs])
    examples = [(sources.encode(source), targets.encode(target)) for source, target in pairs]

    table = {"source words": list(buckets)}
    for name in ("none", "additive"):
        print(f"Training with attention: {name}", file=sys.stderr)
        random.seed(SEED)  # Both models get the same batches and, where they can, the same first weights.
        torch.manual_seed(SEED)
        model = Seq2Seq(len(sources.words), len(targets.words), has_attention=name != "none")
        train(model, examples)
        table[name] = []
        for bucket in buckets.values():
            written = [greedy(model, sources.encode(source))[0] for source, _ in bucket]
            outputs = [" ".join(targets.words[token] for token in tokens) for tokens in written]
            references = [" ".join(target) for _, target in bucket]
            bleu = sacrebleu.corpus_bleu(outputs, [references], tokenize="none", force=True)
            table[name].append(f"{bleu.score:.1f}")

    print("BLEU, from 0 to 100, measures how much of the right translation a model writes.")
    for name, cells in table.items():
        print(f"{name:>12}", *(f"{cell:>6}" for cell in cells))
    print("\nWhere the model with attention looked:")
    tests = [pair for bucket in buckets.values() for pair in bucket]
    source, _ = min(tests, key=lambda pair: abs(len(pair[0]) - 13))  # This length fits on a screen.
    tokens, rows = greedy(model, sources.encode(source))
    print_map(source, [targets.words[token] for token in tokens], rows)


if __name__ == "__main__":
    is_in_notebook = "ipykernel" in sys.modules  # There, the arguments belong to the notebook's server.
    main(sys.argv[1] if sys.argv[1:] and not is_in_notebook else None)
