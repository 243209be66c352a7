"""One use of every command that opens a ledger, for a ledger that `helpers.fill` has made."""

from support import CONDITION, round_samples, write_lines


def reading(folder):
    return [
        ["frontier"],
        ["audit"],
        ["conditions"],
        ["gate", "show"],
        ["scorers"],
        ["checks"],
        ["report", "--by", "language"],
        ["report", "--under", "rescore-1"],
        ["compare", "r1", "r2"],
        ["leaderboard"],
        ["generalization"],
        ["diagnose", "r1"],
        ["learning"],
        ["runs"],
        ["show", "r1", "1"],
        ["show", "r3"],
        ["log"],
        ["plan", "--good", "r1", "--bad", "r2", "--stake", "100"],
        ["export", "-o", folder / "export.jsonl"],
        ["html", "-o", folder / "page.html"],
        ["receipt", "create", "r1", "-o", folder / "receipt.json"],
        ["rescore", "numeric", "--second-opinion", "--reason", "what if", "--dry-run"],
        ["import", _log(folder), "--dry-run"],
        ["backup", folder / "backup.db"],
        ["verify"],
    ]


def writing(folder):
    mutations = folder / "mutations.py"
    mutations.write_text("def correct(sample):\n    sample.output = 'nothing'\n")
    return [
        ["import", _log(folder)],
        ["seal", "r3"],
        ["rescore", "numeric", "--repair", "--reason", "it misread answers"],
        ["mutate", "boxed", mutations, "--samples", "3"],
        ["redact", "r1", "1", "--attempt", "0", "--reason", "private"],
        ["retract", "r2", "--reason", "a mistake"],
        ["rebuild"],
    ]


def _log(folder):
    log = folder / "r4.jsonl"
    if not log.exists():
        write_lines(log, {"run": "r4", "condition": CONDITION}, *round_samples(3))
    return log
