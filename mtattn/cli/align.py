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
    files = common.test_files(source, [reference], pairs, columns, encoding)
    run = common.open_run(folder, allow_import)
    run.require_attention()
    test = common.given_pairs(files, run)

    from mtattn.inspection.links import word_links
    from mtattn.translators.run import RunTranslator

    translator = RunTranslator.load(run, device)
    for links in word_links(translator.teacher_force, translator.tokenizers, run.languages, test):
        print(links)
