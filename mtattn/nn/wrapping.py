"""Let any module with the right `forward` stand where an Attention is expected."""

from torch import Tensor, nn

from mtattn.errors import UserError
from mtattn.nn.attention import Attention
from mtattn.nn.memory import Memory, history_for, takes_history


class ForwardOnly(Attention):
    """Calls all of the layer's `forward` at every step."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def attend(self, queries: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        valid_lens = None if memory.mask is None else memory.mask.sum(-1)[:, 0].squeeze(1)
        history = history_for(self.layer.forward, memory)
        return self.layer(queries, memory.keys[:, 0], memory.values[:, 0], valid_lens, **history)


def as_attention(layer: nn.Module) -> Attention:
    if isinstance(layer, Attention):
        if type(layer).forward is Attention.forward:
            return layer
        if takes_history(layer.score) and not takes_history(layer.forward):
            raise UserError(
                "its score takes a history, which its own forward cannot pass on. Give forward a parameter "
                "named history too, or override attend in its place."
            )
    return ForwardOnly(layer)
