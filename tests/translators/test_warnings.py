import pytest
from hypothesis import given
from hypothesis import strategies as st
from mtattn.text.omissions import has_loop, lost_items, lost_number

import mtattn
from mtattn.text.languages import Language, split_sentences
from mtattn.translators.base import Attempt, Hypothesis, LoadOptions
from mtattn.translators.run import open_run
from mtattn.translators.warnings import TranslationWarnings


@pytest.mark.parametrize(
    ("tag", "line", "count"),
    [
        ("de", "Ein Hund läuft. Ein Kind liest. Zwei Männer essen.", 3),
        ("en", 'He said "Go." She left! Why?', 3),
        ("zh", "狗在跑。孩子在读书！", 2),
        ("en", "Mr. Smith met Dr. J. Jones at 3.30 p.m. in St. Louis.", 1),
        ("de", "Am 3. Mai kam er, z. B. mit dem Zug.", 1),
        ("de", "Die Stadt hat 2 Mio. Einwohner, evtl. Tausende mehr.", 1),
        ("de", "Er hat die Nummer 45. Sie wartet.", 2),
        ("phones", "a b c", 1),
    ],
)
def test_sentences_end_at_their_marks_but_not_at_abbreviations(tag, line, count):
    sentences = split_sentences(line, Language(tag))
    assert len(sentences) == count
    assert "".join(sentences).replace(" ", "") == line.replace(" ", "")


@given(st.text("aZ3 .!?\"'()。猫…»", min_size=1), st.sampled_from(["de", "en", "zh"]))
def test_cutting_sentences_loses_nothing(line, tag):
    assert "".join(split_sentences(line, Language(tag))).replace(" ", "") == line.replace(" ", "")


@pytest.mark.parametrize(
    ("item", "kind"),
    [
        ("https://example.org/a?b=1", "an address"),
        ("www.example.org", "an address"),
        ("post@example.org", "an address"),
        *((item, "a placeholder") for item in ("%s", "%1$d", "%(name)s", "{name}", "{{count}}", "${HOME}")),
        ("</b>", "a tag"),
        ("4711", "a number"),
    ],
)
def test_what_must_be_copied_is_missed(item, kind):
    assert [*lost_items(f"Zu 50% ist {item} hier.", "It is 50% here.")] == [(kind, item)]
    assert [*lost_items(f"Zu 50% ist {item} hier.", f"{item} is 50% here.")] == []


@pytest.mark.parametrize(
    ("text", "loops"),
    [
        ("A man in the middle of the middle of the middle of a street.", True),
        ("他在公园在公园在公园。", True),
        ("A very, very, very old man and a very old dog.", False),
    ],
)
def test_a_loop(text, loops):
    assert has_loop(text) == loops


def test_a_line_without_words_is_passed_through(cli, numbers_run):
    result = cli("translate", numbers_run, stdin="...\n---\none two three\n")
    assert (result.out, result.err) == ("...\n---\ndrei zwei eins\n", "")


def test_python_hears_of_case_and_of_lost_items(numbers_run, caplog):
    mtattn.load(numbers_run).translate(["ONE TWO THREE", "one two three", "one %s two"])
    assert "in capitals in 1 line" in caplog.text and "lower case" not in caplog.text
    assert "a placeholder of the source is missing" in caplog.text


def test_a_warning_shortens_what_it_quotes_and_a_huge_line_is_refused(cli, toy_run):
    assert len(cli("translate", toy_run, stdin="a" * 100_000 + "\n").err) < 500
    result = cli("translate", toy_run, stdin="a" * 1_000_001 + "\n")
    assert result.code == 1 and "line 1: the line is over the limit" in result.err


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
    losses = TranslationWarnings(open_run(numbers_run, LoadOptions()).profile)
    for output in outputs:
        losses.note(0, Attempt("one", Hypothesis(output)))
    losses.warn()
    assert ("most translations are empty: 2 lines" in caplog.text) == warned
