"""Re-scores of published results."""

import pytest

from evalledger.projections import import_files, report, rescore
from support import cli, cli_json

YES_OR_NO = """import re
def score(sample):
    said = re.findall(r"\\b(yes|no)\\b", sample.output.lower())
    return bool(said) and said[-1] == str(sample.target).strip().lower()
"""


@pytest.mark.parametrize(("log", "correct"), [("A2Ld", 68), ("L8g2", 52)])
def test_a_yes_or_no_scorer_agrees_with_inspects(ledger, data, tmp_path, log, correct):
    import_files(ledger, list(data.glob(f"inspect/*popularity_{log}*.eval")))
    (tmp_path / "yes.py").write_text(YES_OR_NO)
    result = rescore(ledger, f"{tmp_path}/yes.py:score", second_opinion=True, reason="a check")
    assert (result.samples, result.correct_after) == (100, correct)
    assert (result.errors, result.to_correct, result.to_incorrect) == (0, 0, 0)


def test_gpt4s_fall_on_leetcode_is_a_rise_once_its_answers_are_cleaned_up(
    ledger, path, data, tmp_path
):
    def gpt4(groups):
        counts = {group["model"]: (group["correct"], group["attempts"]) for group in groups}
        return [counts[f"openaichat/gpt-4-{date}"] for date in ("0314", "0613")]

    mapping = {"task": "id", "correct": "Directly Usable", "output": "answer"}
    import_files(ledger, data / "csv/LEETCODE_EASY_EVAL.csv", mapping=mapping)
    (tmp_path / "cleaned.py").write_text(
        "def score(sample):\n    return 'Accepted' in sample.metadata['Clean_Code_Submit']\n"
    )
    scorer = f"{tmp_path}/cleaned.py:score"
    name = rescore(ledger, scorer, second_opinion=True, reason="code fences").rescore
    assert gpt4(cli_json(path, "report")["groups"]) == [(26, 50), (5, 50)]
    assert gpt4(cli_json(path, "report", "--under", name)["groups"]) == [(26, 50), (35, 50)]
    assert all(group.retrospective for group in report(ledger, under=name).groups)
    assert "retrospective, non-promoting" in cli(path, "report", "--under", name).stdout
