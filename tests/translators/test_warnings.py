import pytest

import mtattn
from mtattn.translators.warnings import has_loop, loses_an_item

ITEMS = ["https://example.org/a?b=1", "www.example.org", "post@example.org", "</b>", "4711"]
ITEMS += ["%s", "%1$d", "%(name)s", "{name}", "{{count}}", "${HOME}"]


@pytest.mark.parametrize("item", ITEMS)
def test_what_must_be_copied_is_missed(item):
    assert loses_an_item(f"Zu 50% ist {item} hier.", "It is 50% here.")
    assert not loses_an_item(f"Zu 50% ist {item} hier.", f"{item} is 50% here.")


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


def test_python_hears_of_an_item_that_another_system_lost(caplog):
    mtattn.load(lambda texts: ["Hallo"] * len(texts), languages="en,de").translate(["Hello", "Hello %s"])
    assert "Hello %s" in caplog.text and "1 line" in caplog.text


def test_a_warning_shortens_what_it_quotes_and_a_huge_line_is_refused(cli, toy_run):
    assert len(cli("translate", toy_run, stdin="a" * 100_000 + "\n").err) < 500
    result = cli("translate", toy_run, stdin="a" * 1_000_001 + "\n")
    assert result.code == 1 and "line 1:" in result.err


@pytest.mark.parametrize(
    ("source", "translation", "is_lost"),
    [
        ("47 Hunde", "4 dogs", True),
        ("47 Hunde", "dogs", True),
        ("2 Hunde", "two dogs", False),
        ("1.000 Hunde", "1,000 dogs", False),
        ("47 dogs", "四十七只狗", False),
    ],
)
def test_a_lost_number(source, translation, is_lost):
    assert loses_an_item(source, translation) == is_lost


def test_a_fault_gets_one_warning_with_a_count_and_an_example(cli, numbers_run):
    long = "one two three four five six seven"
    (warning,) = cli("translate", numbers_run, stdin=f"one two three\n{long}\n{long} eight").err.splitlines()
    assert "2 lines" in warning and f'"{long}" → ' in warning
    assert cli("translate", numbers_run, stdin="\u200eone two three\u200f").err == ""


@pytest.mark.parametrize("flags", [[], ["--split-sentences"]])
def test_a_line_is_translated_sentence_by_sentence(cli, toy_run, flags):
    apart = cli("translate", toy_run, stdin="The dog sleeps.\nThe cat sings.").out
    split = cli("translate", toy_run, *flags, stdin="The dog sleeps. The cat sings.").out
    assert split == apart.replace("\n", " ", 1)


def test_blank_outputs_are_counted(caplog):
    lazy = mtattn.load(lambda texts: ["" if "cat" in text else "Hund" for text in texts], languages="en,de")
    lazy.translate(["dog"] * 60 + ["cat"] * 40)
    assert "40 lines" in caplog.text
