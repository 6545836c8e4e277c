"""A calculation as a numbered list of tensors, each with a sentence that says what it means."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from mtattn.text.bilingual import Bilingual, message

_MOST_ROWS, _MOST_COLUMNS = 8, 6  # how much is shown of a tensor whose columns have no names


_LEAST_WEIGHT = 0.005  # a lower attention weight would be printed as 0.00


@dataclass(frozen=True)
class Quantity:
    name: str
    meaning: Bilingual
    values: NDArray[Any]
    rows: list[str]
    columns: list[str] | None = None
    transposed: bool = False  # the last axis runs down the page
    bars: bool = False

    @property
    def matrix(self) -> NDArray[Any]:
        return (
            self.values.reshape(-1, len(self.rows)).T
            if self.transposed
            else self.values.reshape(len(self.rows), -1)
        )

    @property
    def shown(self) -> NDArray[Any]:
        return self.matrix[:_MOST_ROWS, :_MOST_COLUMNS] if self.columns is None else self.matrix


@dataclass(frozen=True)
class Walkthrough:
    title: Bilingual
    quantities: list[Quantity]
    fields: dict[str, Any] = field(default_factory=dict)  # for JSON

    def table_of(self, quantity: Quantity) -> tuple[list[Any], list[list[Any]], int]:
        """Return a header, a few rows and the number left out. Of keys, those with most weight are shown."""
        kept = list(range(min(len(quantity.rows), _MOST_ROWS)))
        weights = next((other for other in self.quantities if other.name == "weights"), quantity)
        weights = quantity if quantity.name == "self attention" else weights
        if weights.transposed and weights.rows == quantity.rows:
            heaviest = weights.matrix.max(1)
            kept = sorted(row for row in (-heaviest).argsort()[:_MOST_ROWS] if heaviest[row] >= _LEAST_WEIGHT)
        width = len(quantity.columns) if quantity.columns else min(quantity.matrix.shape[1], _MOST_COLUMNS)
        columns = [name or message(quantity.name) for name in quantity.columns or []] or range(1, width + 1)
        rows = [[quantity.rows[row], *quantity.matrix[row, :width].tolist()] for row in kept]
        return ["·", *columns], rows, len(quantity.rows) - len(kept)

    def to_json(self) -> dict[str, Any]:
        return self.fields | {
            quantity.name.replace(" ", "_"): {
                "shape": quantity.values.shape,
                "values": quantity.values.tolist(),
            }
            for quantity in self.quantities
        }


# {} stands for what depends on the model.
MEANINGS = {
    "example": "Additive attention with 2 queries, 3 keys, random weights and the valid lengths [[3, 2]].",
    "example queries": "What is being looked for.",
    "example keys": "What each position offers to be found by.",
    "example values": "What each position hands over when it is found.",
    "first step": "Step {0} of {1}, with nothing written yet.",
    "later step": 'Step {0} of {1}, after "{2}".',
    "summary": "No attention, so no query, keys or weights: c is the encoder's summary, at every step.",
    "keys": "The encoder's states h_i. They are the values too.",
    "next tokens": "The likeliest of {0:,} tokens: a softmax over scores made from {1}.",
    "current query": "The decoder asks with its new state, s_{0}.",
    "previous query": "The decoder asks with its state so far, s_{0}.",
    "previous state": "s_{0} = cell([x; c], s_{1}), where x is the embedding of the token before.",
    "current state": (
        "s_{0} = cell([x; c_{1}], s_{1}), where x is the embedding of the token before, and c_{1} is the "
        "context from before this step. c_0 is the summary."
    ),
    "self attention": (
        "Layer {0}, the top one, first attends to the tokens written so far. Their keys and values are in "
        "its cache."
    ),
    "layer query": "It adds that result to its input, normalises the sum, and asks the source with it.",
    "layer state": "The context is added likewise, and then a feed-forward layer's output. The result is s.",
    "projected queries": "q = W_q · query.",
    "split queries": "q = W_q · query, cut into heads.",
    "projected keys": "k = W_k · key, worked out once a sentence.",
    "history": "The weights of all earlier steps, added up. The score is told these, and the last step's.",
    "pairs": "tanh(q + k). Broadcasting {0} pairs each query with each key.",
    "additive": "w_v · tanh(q + k): one number for each pair.",
    "local": "The additive score plus a term from the history. Keys over {0} away are not read.",
    "dot": "{0}. The product {1} pairs each query with each key.",
    "own score": "{0}.score(q, k): one number for each pair of a query and a key.",
    "mask": "1 for a key that the query may see. In a batch, the padding of shorter sentences gets 0.",
    "softmax": "a = softmax(scores) over the keys in the mask. They sum to 1.",
    "linear": (
        "a = φ(q) · φ(k), divided by its sum over the keys. The model gets the same context without them."
    ),
    "forced": "You forced these, so they are not the softmax of the scores.",
    "context": "c = Σ a · value, the values averaged by the weights.",
    "heads context": (
        "c = Σ a · value, the values averaged by the weights. Each head averages its own W_v · value, and "
        "W_o joins the heads."
    ),
}


def meaning(name: str, *values: object) -> Bilingual:
    return message(MEANINGS[name], *values)
