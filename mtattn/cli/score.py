import json

from mtattn.cli import common


def score(
    folder: common.RunArgument = None,
    source: common.Source = None,
    reference: common.Reference = None,
    pairs: common.Pairs = None,
    columns: common.Columns = None,
    encoding: common.FileEncoding = "utf-8",
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
    as_json: common.Json = False,
) -> None:
    """Print how likely a run finds each given translation: log-probability and perplexity."""
    files = common.test_files(source, [reference], pairs, columns, encoding)
    run = common.open_run(folder, allow_import)
    test = common.given_pairs(files, run)

    from mtattn.translators.base import Likelihood
    from mtattn.translators.run import RunTranslator

    scored = RunTranslator.load(run, device).score(*zip(*test, strict=True))
    total = sum(scored, Likelihood(0, 0))

    def fields(each: Likelihood) -> dict[str, float]:
        return {"log_probability": each.log_probability, "tokens": each.tokens, "perplexity": each.perplexity}

    if as_json:
        print(json.dumps(fields(total) | {"pairs": [*map(fields, scored)]}))
        return
    print("pair\tlog_probability\ttokens\tperplexity")
    for label, each in [*enumerate(scored, 1), ("all", total)]:
        print(f"{label}\t{each.log_probability:.4f}\t{each.tokens}\t{each.perplexity:.4f}")
