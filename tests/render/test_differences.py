from mtattn.render.differences import differences


def marks(translation, reference):
    found = differences(translation, reference)
    return [(kind, text.strip()) for kind, text in found.translation + found.reference if kind != "equal"]


def test_words_are_wrong_missing_or_only_moved():
    assert marks("Heute der Hund schläft laut.", "Heute schläft der kleine Hund.") == [
        ("moved", "schläft"),
        ("wrong", "laut"),
        ("missing", "kleine"),
    ]
    assert marks("我有猫。", "我有狗。") == [("wrong", "猫"), ("missing", "狗")]


def test_an_invented_clause_is_wrong_though_its_words_occur_elsewhere():
    middle = "und die Kinder wollen heute im Garten ein altes Fahrrad reparieren"
    assert marks(
        f"Wir singen, weil der Hund bellt, {middle}.", f"Wir singen, {middle}, weil der Hund bellt."
    ) == [
        ("wrong", ", weil der Hund bellt"),
        ("missing", ", weil der Hund bellt"),
    ]
