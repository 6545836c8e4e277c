"""A run's translator, with all that can be said of a model whose insides are known."""

from collections.abc import Sequence

from mtattn.analysis.diagnostics import diagnose
from mtattn.analysis.explanation import explain_step
from mtattn.analysis.trace import Tracer
from mtattn.config.decoding import GREEDY
from mtattn.decoding.interventions import Forced
from mtattn.metrics.scores import Diagnostics
from mtattn.render.walkthrough import Walkthrough
from mtattn.text.pairs import Pair


class Inspector(Tracer):
    def diagnose(
        self, pairs: Sequence[Pair], groups: Sequence[list[int]], is_joined: bool
    ) -> list[Diagnostics]:
        return diagnose(self._run, self, pairs, groups, is_joined)

    def walkthrough(self, sentence: str, step: int) -> Walkthrough:
        """Of the last step, if there are not so many."""
        source, target = self.ids(sentence, None, GREEDY)
        step = min(step, len(target))
        is_forced = isinstance(self._intervention, Forced) and step - 1 in self._intervention.positions
        return explain_step(self, source, target, step, is_forced)
