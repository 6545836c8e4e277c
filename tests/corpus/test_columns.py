"""Which text is which."""

import pytest

from mtattn.errors import UserError
from mtattn.text.languages import Languages

ENGLISH = ["The dog is barking loudly.", "We are going home now.", "She reads the newspaper.", "Where is he?"]
GERMAN = ["Der Hund bellt laut.", "Wir gehen jetzt nach Hause.", "Sie liest die weiße Zeitung.", "Wo ist er?"]
FRENCH = ["Le chien aboie fort.", "Nous rentrons à la maison.", "Elle lit le journal.", "Où est-il ?"]
PAIRS = [*zip(ENGLISH, GERMAN, strict=True)]


def table(row, header=""):
    rows = (row.format(en=en, de=de, fr=FRENCH[n], n=n) for n, (en, de) in enumerate(PAIRS))
    return "".join(f"{line}\n" for line in filter(None, [header, *rows]))


def warnings(caplog):
    return [record.message for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize(
    ("label", "tag"),
    [("Hindi", "hi"), ("Arabic", "ar"), ("tur", "tr"), ("Tiếng Việt", "vi"), ("印地语", "hi"), ("sw", "swa")],
)
def test_a_header_chooses_the_columns_by_any_name_of_any_language(read, label, tag):
    assert read(table("{de},{en}", f"{label},English"), languages=Languages.named("en", tag)) == PAIRS


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("German words/sentences\tEnglish words/sentences", "{de}\t{en}"),
        ("English sentence\tGerman translation", "{en}\t{de}"),
        ("translation.de\ttranslation.en", "{de}\t{en}"),
        ("id\tsentence\ttranslation", "{n}\t{en}\t{de}"),
        ("source,english_sentence,german_sentence", "ted,{en},{de}"),
        ("fr\tde\ten", "{fr}\t{de}\t{en}"),
        ("", "1.2{n}\t{en}\t{de}"),
        ("", "s1{n}\t{en}\t{de}"),
        ("", "eng\t{en}\tdeu\t{de}"),
        ("", "https://example.org/{n}\t{en}\t{de}"),
        ("", "news\t{en}\t{de}"),
    ],
)
def test_only_sentences_are_taken_for_sentences(read, header, row, caplog):
    assert read(table(row, header)) == PAIRS
    assert warnings(caplog) == []


def test_a_choice_among_three_columns_of_sentences_is_shown(read, caplog):
    assert read(table("{en}\t{fr}\t{de}")) == PAIRS
    (warning,) = warnings(caplog)
    assert f'columns 1 and 3: "{ENGLISH[0]}" → "{GERMAN[0]}". Choose with data.columns' in warning


def test_swapped_sides_get_a_warning_with_the_remedy(read, caplog):
    read(table("{en}\t{fr}"), languages=Languages.named("fr", "en"))
    read(table("{de}"), table("{en}"))
    first, second = warnings(caplog)
    assert "look swapped" in first and first.endswith("Set data.columns to 2,1")
    assert "look swapped" in second and "two files" in second


def test_a_note_beside_a_blank_translation_is_no_translation(read):
    assert read(table("{en}\t{de}") + "Katze\t\tTODO\n") == [*PAIRS, ("Katze", "")]


def test_one_text_as_both_sides_gets_a_warning(read, caplog):
    read(table("{en}"), table("{en}"))
    assert "in 4 of 4 pairs, the target is a copy of the source" in caplog.text


def test_utf_8_read_as_another_encoding_gets_a_warning(read, caplog):
    read(table("{en}\t{de}"), encoding="windows-1252")
    assert 'weiÃŸe Zeitung.". Remove data.encoding' in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("He is un@@ happy.", 'subwords with "@@"'),
        ("▁He ▁is ▁un happy .", 'subwords with "▁"'),
        ("Lena &apos;s uncle .", "is tokenised"),
    ],
)
def test_text_that_is_already_cut_up_gets_a_warning(read, line, cause, caplog):
    read(f"{line}\n" * 4, table("{de}"))
    assert cause in caplog.text


@pytest.mark.parametrize(
    ("header", "source", "target"),
    [
        ("zh-Hans\tzh-Hant", "zh-Hant", "zh-Hans"),
        ("zh_CN\tzh_TW", "zh-Hant", "zh-Hans"),
        ("Simplified Chinese\tTraditional Chinese", "zh-HK", "zh-CN"),
        ("sr-Latn\tsr-Cyrl", "sr-Cyrl", "sr-Latn"),
        ("pt-PT\tpt-BR", "pt-BR", "pt-PT"),
        ("Serbian (Cyrillic)\tSerbian (Latin)", "sr-Latn", "sr-Cyrl"),
        ("Portuguese (Portugal)\tPortuguese (Brazil)", "pt-BR", "pt-PT"),
        ("phones\tFrench", "fr", "phones"),
    ],
)
def test_script_and_region_choose_where_the_language_cannot(read, header, source, target):
    assert read(table("{de}\t{en}", header), languages=Languages.named(source, target)) == PAIRS


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("id,English", "{n},{en}", "there is no column of de"),
        ("number,English", "{n},{en}", "there is no de: column 1 holds numbers"),
        ("", "{n},{en}", "there is no de: column 1 holds numbers"),
        ("id,German,English", "{n},,{en}", "there is no de text"),
        ("French,English", "{fr},{en}", 'no column of de. Its labels are "French" and "English"'),
        ("de-AT,de-CH,en", "{de},{de},{en}", 'several columns could be de. Its labels are "de-AT"'),
    ],
)
def test_labels_that_do_not_settle_it_are_refused(read, header, row, message):
    with pytest.raises(UserError, match=message):
        read(table(row, header), languages=Languages.named("de", "en"))


def test_numbers_may_be_one_side_of_a_task(read):
    pairs = read("number,English\n21,twenty-one\n4,four\n", languages=Languages.named("digits", "en"))
    assert pairs == [("21", "twenty-one"), ("4", "four")]


def test_a_column_of_ids_is_not_indonesian(read):
    assert read(table("{n},{en},{de}", "id,source,target"), languages=Languages.named("en", "id")) == PAIRS


@pytest.mark.parametrize(
    ("header", "row"), [("English,notes,translation", "{en},{fr},{de}"), ("", "1{n},{en},5{n},{de}")]
)
def test_further_examples_of_the_manual(read, header, row):
    assert read(table(row, header)) == PAIRS
