"""A calculation as a numbered list of tensors, each with a sentence that says what it means."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from mtattn.text.bilingual import Bilingual

_MOST_ROWS, _MOST_COLUMNS = 8, 6  # of a tensor whose columns have no names


_LEAST_WEIGHT = 0.005  # a lower one would read 0.00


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
        """A header, a few rows, and how many are left out. Of the keys, those with weight are shown."""
        kept = list(range(min(len(quantity.rows), _MOST_ROWS)))
        weights = next((other for other in self.quantities if other.name == "weights"), quantity)
        weights = quantity if quantity.name == "self attention" else weights
        if weights.transposed and weights.rows == quantity.rows:
            heaviest = weights.matrix.max(1)
            kept = sorted(row for row in (-heaviest).argsort()[:_MOST_ROWS] if heaviest[row] >= _LEAST_WEIGHT)
        width = len(quantity.columns) if quantity.columns else min(quantity.matrix.shape[1], _MOST_COLUMNS)
        columns = [name or quantity.name for name in quantity.columns or []] or range(1, width + 1)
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
_MEANINGS = {
    "example": (
        "Additive attention with 2 queries, 3 keys, random weights and the valid lengths [[3, 2]].",
        "加性注意力：2 个查询、3 个键、随机权重，有效长度为 [[3, 2]]。",
    ),
    "example queries": ("What is being looked for.", "要找的内容。"),
    "example keys": ("What each position offers to be found by.", "每个位置凭什么被找到。"),
    "example values": ("What each position hands over when it is found.", "每个位置被找到后交出的内容。"),
    "first step": (
        "Step {0} of {1}, with nothing written yet.",
        "第 {0} 步，共 {1} 步；还没有写出任何内容。",
    ),
    "later step": ('Step {0} of {1}, after "{2}".', "第 {0} 步，共 {1} 步；已经写出“{2}”。"),
    "summary": (
        "No attention, so no query, keys or weights: c is the encoder's summary, at every step.",
        "没有注意力，也就没有查询、键和权重：每一步的 c 都是编码器的摘要。",
    ),
    "keys": ("The encoder's states h_i. They are the values too.", "编码器的状态 h_i，它们同时也是值。"),
    "next tokens": (
        "The likeliest of {0:,} tokens: a softmax over scores made from {1}.",
        "{0:,} 个词元中最可能的几个：对由 {1} 得出的评分做 softmax。",
    ),
    "current query": ("The decoder asks with its new state, s_{0}.", "解码器用新的状态 s_{0} 来查询。"),
    "previous query": ("The decoder asks with its state so far, s_{0}.", "解码器用目前的状态 s_{0} 来查询。"),
    "previous state": (
        "s_{0} = cell([x; c], s_{1}), where x is the embedding of the token before.",
        "s_{0} = cell([x; c], s_{1})，x 是上一个词元的嵌入。",
    ),
    "current state": (
        "s_{0} = cell([x; c_{1}], s_{1}), where x is the embedding of the token before, and c_{1} is the "
        "context "
        "from before this step. c_0 is the summary.",
        "s_{0} = cell([x; c_{1}], s_{1})，x 是上一个词元的嵌入，c_{1} 是这一步之前的上下文。c_0 是摘要。",
    ),
    "self attention": (
        "Layer {0}, the top one, first attends to the tokens written so far. Their keys and values are in "
        "its cache.",
        "最上面的第 {0} 层先关注已经写出的词元，它们的键和值在缓存里。",
    ),
    "layer query": (
        "It adds that result to its input, normalises the sum, and asks the source with it.",
        "它把结果加到输入上，归一化之后用来查询原文。",
    ),
    "layer state": (
        "The context is added likewise, and then a feed-forward layer's output. The result is s.",
        "再同样地加上上下文和前馈层的输出，结果就是 s。",
    ),
    "projected queries": ("q = W_q · query.", "q = W_q · 查询。"),
    "split queries": ("q = W_q · query, cut into heads.", "q = W_q · 查询，再切分给各个头。"),
    "projected keys": ("k = W_k · key, worked out once a sentence.", "k = W_k · 键，每句只算一次。"),
    "history": (
        "The weights of all earlier steps, added up. The score is told these, and the last step's.",
        "先前各步的权重之和。评分函数会用到它，以及上一步的权重。",
    ),
    "pairs": (
        "tanh(q + k). Broadcasting {0} pairs each query with each key.",
        "tanh(q + k)。广播 {0} 使每个查询与每个键配对。",
    ),
    "additive": ("w_v · tanh(q + k): one number for each pair.", "w_v · tanh(q + k)：每个配对一个数。"),
    "local": (
        "The additive score plus a term from the history. Keys over {0} away are not read.",
        "加性评分再加上由历史得出的一项。距离超过 {0} 的键不会被读取。",
    ),
    "dot": (
        "{0}. The product {1} pairs each query with each key.",
        "{0}。矩阵乘法 {1} 使每个查询与每个键配对。",
    ),
    "own score": (
        "{0}.score(q, k): one number for each pair of a query and a key.",
        "{0}.score(q, k)：查询与键的每个配对一个数。",
    ),
    "mask": (
        "1 for a key that the query may see. In a batch, the padding of shorter sentences gets 0.",
        "查询可以看的键为 1。在一批句子里，较短句子的填充位置为 0。",
    ),
    "softmax": (
        "a = softmax(scores) over the keys in the mask. They sum to 1.",
        "a = 对掩码内各键的评分做 softmax，总和为 1。",
    ),
    "linear": (
        "a = φ(q) · φ(k), divided by its sum over the keys. The model gets the same context without them.",
        "a = φ(q) · φ(k)，再除以它对所有键的和。模型不算出这些权重，也能得到同样的上下文。",
    ),
    "forced": (
        "You forced these, so they are not the softmax of the scores.",
        "这些权重是你强制指定的，不是评分的 softmax。",
    ),
    "context": ("c = Σ a · value, the values averaged by the weights.", "c = Σ a · 值，即按权重对值做平均。"),
    "heads context": (
        "c = Σ a · value, the values averaged by the weights. Each head averages its own W_v · value, and "
        "W_o joins the heads.",
        "c = Σ a · 值，即按权重对值做平均。每个头平均自己的 W_v · 值，再由 W_o 合并。",
    ),
}


def meaning(name: str, *values: object) -> Bilingual:
    return Bilingual(*(text.format(*values) for text in _MEANINGS[name]))
