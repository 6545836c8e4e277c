from pathlib import Path
from random import Random

import pytest

from mtattn.errors import UserError
from mtattn.files import shipped
from mtattn.toy.grammar import read_grammar
from mtattn.toy.language import ToyLanguage
from mtattn.toy.sampler import Sampler

HEAD = "source_lang: en\ntarget_lang: de\n"
DEEP = "".join(f"  S{n}: [<S{n + 1}> => <S{n + 1}>]\n" for n in range(400))
DOUBLING = "".join(f"  S{n}.x: [<S{n + 1}.x> <T{n}> => ]\n  T{n}: [<S{n + 1}.x> => ]\n" for n in range(30))
FEATURES = "features:\n" + "".join(f"  f{n}: {{a: 1, b: 1, c: 1}}\n" for n in range(30))
EVERY_FEATURE = " ".join(f"$f{n}" for n in range(30))
FAULTS = {
    "Check its top level": "rules: {}",
    "line 3: this must be lines": HEAD + "rules: [a]",
    "line 4: this must be a list": HEAD + "rules:\n  Sentence: a => b",
    'line 5: "Sentence" is given twice': HEAD + "rules:\n  Sentence: [a => b]\n  Sentence: [c => d]",
    'line 4: the weight "0"': HEAD + "rules:\n  Sentence: [a => b @0]",
    "line 4: the row must have as many columns": HEAD + "rules:\n  Sentence: [a => b | c]",
    r"line 4: \$case has no values": HEAD + "rules:\n  Sentence: [$case => b]",
    "line 4: two symbols of one side": HEAD + "rules:\n  Sentence: [<A> <A> => b]",
    "<Noun> has no rule": HEAD + "rules:\n  Sentence: [<Noun> => <Noun>]",
    "limit of 300 deep, at <S300>": HEAD + "rules:\n  Sentence: [<S0> => <S0>]\n" + DEEP,
    "limit of 10,000 rules": f"{HEAD}rules:\n  Sentence: [a <S0.x> => b]\n{DOUBLING}  S30.x: [' => ']",
    "limit of 300,000 pieces": f"{HEAD}{FEATURES}rules:\n  Sentence: [{EVERY_FEATURE} => b]",
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_in_a_grammar_is_named(tmp_path, message):
    (tmp_path / "g.yaml").write_text(FAULTS[message])
    with pytest.raises(UserError, match=f"g.yaml.*{message}"):
        Sampler(read_grammar(tmp_path / "g.yaml"), longest=5).draw(1, Random(0))


@pytest.mark.parametrize("head", ["Nuon.m", "Noun.n"])
def test_words_that_no_sentence_can_reach_get_a_warning(tmp_path, caplog, head):
    small = (Path(__file__).parent / "small.yaml").read_text("utf-8")
    (tmp_path / "g.yaml").write_text(f"{small}  {head}: [child => Kind]\n", "utf-8")
    ToyLanguage(tmp_path / "g.yaml", seed=1).corpus(100)
    assert f"no sentence uses <{head}>." in caplog.text


@pytest.mark.parametrize("name", ["en-de", "en-zh"])
def test_the_built_in_grammars_have_none(name):
    assert Sampler(read_grammar(shipped("data")[name]), longest=5).unused == []
