"""The sentences in a line of text."""

from mtattn.text.languages import Language


def split_sentences(line: str, language: Language) -> list[str]:
    """The library knows each language's abbreviations. A blank line is one blank sentence."""
    import sentencex

    sentences = (sentence.strip() for sentence in sentencex.segment(language.tag, line))
    return list(filter(None, sentences)) or [line]
