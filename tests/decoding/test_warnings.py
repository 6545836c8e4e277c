import pytest

from mtattn.decoding.warnings import TranslationWarnings
from mtattn.runs.run import Run
from mtattn.text.sentences import lost_number, split_sentences


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("Ein Hund läuft. Ein Kind liest. Zwei Männer essen.", 3),
        ('He said "Go." She left! Why?', 3),
        ("狗在跑。孩子在读书！", 2),
        ("Mr. Smith met Dr. J. Jones at 3.30 p.m. in St. Louis.", 1),
        ("Am 3. Mai kam er, z. B. mit dem Zug.", 1),
    ],
)
def test_sentences_end_at_their_marks_but_not_at_abbreviations(line, count):
    assert len(split_sentences(line)) == count
    assert "".join(split_sentences(line)).replace(" ", "") == line.replace(" ", "")


@pytest.mark.parametrize(
    ("source", "translation", "lost"),
    [
        ("47 Hunde", "4 dogs", "47"),
        ("47 Hunde", "dogs", "47"),
        ("2 Hunde", "two dogs", None),
        ("1.000 Hunde", "1,000 dogs", None),
        ("47 dogs", "四十七只狗", None),
    ],
)
def test_a_lost_number(source, translation, lost):
    assert lost_number(source, translation) == lost


def test_each_loss_gets_one_warning_with_a_count_and_an_example(cli, numbers_run):
    lines = ["one two three", "One two. Three four.", "Six two. Ten four.", "one " * 7, "one 47 two"]
    warnings = cli("translate", numbers_run, stdin="\n".join(lines)).err.splitlines()
    for start, example in [("several sentences in 2 lines", 1), ("(6 words) in 1 line", 3), ("a number", 4)]:
        (warning,) = (each for each in warnings if start in each)
        assert f'"{lines[example].strip()}" → ' in warning
    assert cli("translate", numbers_run, stdin=lines[0]).err == ""


def test_a_line_can_be_translated_sentence_by_sentence(cli, numbers_run):
    apart = cli("translate", numbers_run, stdin="one two six.\nSix ten four.").out
    split = cli("translate", numbers_run, "--split-sentences", stdin="one two six. Six ten four.")
    assert (split.out, "several" in split.err) == (apart.replace("\n", " ", 1), False)


@pytest.mark.parametrize(("outputs", "warned"), [(["", "", "eins"], True), (["", "eins", "eins"], False)])
def test_mostly_empty_outputs(numbers_run, caplog, outputs, warned):
    losses = TranslationWarnings(Run.open(numbers_run))
    for output in outputs:
        losses.note("one", output, capped=False)
    losses.warn()
    assert ("most translations are empty: 2 lines" in caplog.text) == warned
