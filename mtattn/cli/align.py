from mtattn.cli import common


def align(
    folder: common.RunArgument = None,
    source: common.Source = None,
    reference: common.Reference = None,
    pairs: common.Pairs = None,
    columns: common.Columns = None,
    encoding: common.FileEncoding = "utf-8",
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
) -> None:
    """Print a word alignment for each pair, as in "0-0 1-2"."""
    from mtattn.evaluation.test_files import GivenTest

    files = GivenTest.from_options(source, [reference], pairs, columns, encoding)
    run = common.open_run(folder, allow_import)
    run.require_attention()
    test = files.pairs(run.languages) or run.test_pairs()

    from mtattn.inspection.links import word_links
    from mtattn.text.tokenizers import encode_all
    from mtattn.translators.run import RunTranslator

    tracer = RunTranslator.load(run, device)
    with files.named_in_errors():
        encode_all((pair.source for pair in test), tracer.tokenizers.source)
        encode_all((pair.target for pair in test), tracer.tokenizers.target)
    for links in word_links(tracer, run.languages, test):
        print(links)
