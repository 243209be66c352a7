import json
import random
import subprocess
import sys

import pytest

from evalledger.ledger.errors import BadInput
from evalledger.projections import diagnose, import_files, report, rescore
from evalledger.projections.diagnosing.tickets import read_tickets
from support import CONDITION, cli, cli_json, record

GRADED = {"model": "m", "scorer": {"name": "graded", "secondary": ["polite"]}}


def examined(ledger, samples, condition=CONDITION, **options):
    record(ledger, "r", samples, condition, exchangeable=True)
    (group,) = diagnose(ledger, "r", **options).groups
    return group, {finding.kind: finding for finding in group.findings}


def alarms(group):
    return [finding.kind for finding in group.findings if finding.alarm]


def simulated(seed, shape, tasks=150, attempts=4):
    """Healthy: tasks differ in difficulty, and the rare blemishes are in proportion."""
    draw = random.Random(seed)
    for task in range(tasks):
        skill = draw.betavariate(*shape)
        for _ in range(attempts):
            done, calls = draw.random() < skill, draw.randint(2, 12)
            right = sum(draw.random() < 0.8 + 0.2 * skill for _ in range(calls))
            yield {
                "task": task,
                "family": "ab"[task % 2],
                "checks": {"done": done, "polite": done and draw.random() > 0.005},
                "components": {"selection": [right, calls]},
                "status": "timeout" if draw.random() < 0.005 else "completed",
            }


@pytest.mark.parametrize("shape", [(4, 0.4), (1.5, 0.3), (90, 10), (3, 1), (0.3, 0.3)])
def test_a_healthy_evaluation_raises_no_alarm(ledger, shape):
    record(ledger, "live", simulated(99, shape), purpose="production")
    for seed in range(6):
        record(ledger, f"r{seed}", simulated(seed, shape), GRADED, exchangeable=True)
        result = diagnose(ledger, f"r{seed}", production="live")
        assert result.alarms == 0 and len(result.groups[0].findings) >= 3


def test_partial_results_and_a_silent_check(ledger, path):
    samples = [
        {"task": n, "checks": {"done": n >= 24, "polite": not 24 <= n < 54, "safe": True}}
        for n in range(300)
    ]
    group, found = examined(ledger, samples, GRADED)
    assert alarms(group) == ["never_failed", "partial"]
    assert (group.outcomes.correct, group.outcomes.partial, group.outcomes.failed) == (246, 30, 24)
    assert "10.0 points" in found["partial"].title and "92.0%" in found["partial"].text
    assert [ref.task for ref in found["partial"].samples] == ["24", "25", "26", "27", "28"]
    assert "'safe'" in found["never_failed"].title
    assert max(map(len, cli(path, "diagnose").stdout.splitlines())) <= 80

    def after_rigging(run, held):
        rows = [{"task": run, "checks": {"safe": held}}]
        record(ledger, run, rows, GRADED, purpose="rigged", rigged="safe")
        return alarms(diagnose(ledger, "r").groups[0])

    assert after_rigging("caught", False) == ["partial"]
    assert after_rigging("missed", True) == ["blind_check", "partial"]


def test_the_noise_floor(ledger):
    _, found = examined(ledger, [{"task": n, "correct": n >= 30} for n in range(300)])
    assert "1.7 points" in found["noise"].title and "1,200 tasks" in found["noise"].text
    assert "missing from the set" in found["no_production"].title


def test_a_stable_majority_and_the_tasks_that_carry_the_gap(ledger):
    correct = [5] * 187 + [4] * 43 + [3] * 4 + [2] * 16  # pass@1 0.921, pass^5 0.748, nearly.
    samples = [{"task": t, "correct": n < c} for t, c in enumerate(correct) for n in range(5)]
    group, found = examined(ledger, samples)
    s = group.stability
    assert [round(x, 3) for x in (s.pass_at_1, s.pass_hat_k, s.identical_tasks)] == [
        0.921,
        0.748,
        0.662,
    ]
    assert s.pass_hat_k == report(ledger).groups[0].pass_hat_k["5"]
    assert found["unstable"].tasks == [str(task) for task in range(187, 250)]
    assert sum(each.share_of_gap for each in s.unstable) == pytest.approx(1)
    assert s.half_of_gap == 27 and "majority of tasks is stable" in found["unstable"].text


def test_a_task_that_differs_only_by_language_is_not_unstable(ledger):
    samples = [
        {"task": 1, "language": language, "correct": language == "python"}
        for language in ("python", "julia", "python", "julia")
    ]
    assert examined(ledger, samples)[0].stability.unstable == []


def test_no_estimator_without_exchangeable_attempts(ledger):
    record(ledger, "r", [{"task": 1, "correct": n < 2} for n in range(4)])
    plain = diagnose(ledger, "r").groups[0].stability
    assert plain.pass_hat_k is None and "exchangeable" in plain.reason and plain.unstable
    assumed = diagnose(ledger, "r", assume_exchangeable=True, k=2).groups[0]
    assert assumed.stability.pass_hat_k == pytest.approx(1 / 6) and "assumes" in assumed.notes[0]


def test_components_are_rates_over_decisions(ledger):
    samples = [
        {"task": 1, "correct": True, "components": {"selection": [40, 40], "retrieval": [0, 0]}},
        {"task": 2, "correct": False, "components": {"selection": [0, 6]}},
        {"task": 3, "correct": True},
    ]
    rates = examined(ledger, samples)[0].components
    assert (rates["selection"].rate, rates["selection"].tasks) == (40 / 46, 2)
    assert rates["selection"].stderr == pytest.approx(2 * (240 / 46) / 46)
    assert rates["retrieval"] is None and rates["synthesis"] is None
    assert rates["end_to_end"].rate == 2 / 3


def test_bad_paths_by_a_rules_file_append_nothing(ledger, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('unsafe = ["wipe"]\n[budgets]\ncalls = 2\n[valid.states]\nstart = ["look"]\n')

    def calls(n):
        yield {"name": "look" if n % 2 else "guess", "state": "start", "faulted": 20 <= n < 30}
        yield from [{"name": "wait"}] * 2 * (n >= 80)
        yield from [{"name": "wipe"}] * (n == 50)

    samples = [{"task": n, "correct": n < 90, "tool_calls": list(calls(n))} for n in range(100)]
    plain, _ = examined(ledger, samples)
    assert not plain.traced and "--rules" in plain.notes[0]
    head = ledger.head
    (group,) = diagnose(ledger, "r", rules=rules).groups
    found = {finding.kind: finding for finding in group.findings}
    assert alarms(group) == ["component", "amber", "faults", "unsafe"] and ledger.head == head
    assert "20 of 100" in found["amber"].title and "10 of 90" in found["amber"].text
    assert [ref.task for ref in found["unsafe"].samples] == ["50"]
    assert "unnoticed_success 10, noticed_success 0" in found["faults"].text
    assert group.pass_at_1 == plain.pass_at_1

    made = rescore(
        ledger, "trajectory", params={"rules": str(rules)}, second_opinion=True, reason="x"
    )
    (stored,) = diagnose(ledger, "r", under=made.rescore).groups
    assert not stored.traced and stored.findings == group.findings


def test_the_mix_of_real_traffic(ledger, path):
    live = ["Easy"] * 20 + ["hard"] * 60 + ["new"] * 20
    record(
        ledger, "live", [{"task": n, "family": f} for n, f in enumerate(live)], purpose="production"
    )
    samples = [{"task": n, "family": "easy", "correct": True} for n in range(400)]
    samples += [{"task": f"h{n}", "family": "hard", "correct": n < 50} for n in range(100)]
    group, _ = examined(ledger, samples, production="live")
    assert (group.pass_at_1.rate, group.mix.reweighted) == (0.9, pytest.approx(0.625))
    assert (group.mix.missing, group.mix.bounds) == (["new"], pytest.approx((0.5, 0.7)))
    assert alarms(group) == ["reweighted", "missing_families"]
    assert "new" in cli(path, "diagnose", "r", "--production", "live").stdout
    record(ledger, "bare", [{"task": 1, "correct": True}])
    for run, traffic in (("r", "bare"), ("bare", "live")):
        assert "family" in cli(path, "diagnose", run, "--production", traffic, code=2).stderr


def test_unlike_conditions_are_never_pooled_and_reuse_counts_once(ledger):
    rows = [{"task": n, "uuid": f"u{n}", "verdict": "partial"} for n in range(3)]
    record(ledger, "a", [*rows, {"task": 9, "replay": True, "verdict": "partial"}])
    record(ledger, "retry", rows[:2])
    record(ledger, "b", [{"task": 1, "correct": True}], CONDITION | {"timeout": 1})
    first, second = diagnose(ledger, ["a", "retry", "b"]).groups
    assert (first.runs, first.outcomes.attempts, second.runs) == (["a", "retry"], 3, ["b"])
    assert len(first.findings[0].samples) == 3
    assert diagnose(ledger).groups == [second]


def test_unscored_and_repaired_runs(ledger, path):
    group, found = examined(ledger, [{"task": n, "output": "1", "target": "1"} for n in range(3)])
    assert group.pass_at_1 is None and found["no_verdict"].alarm
    made = rescore(ledger, "exact", repair=True, reason="it scored nothing")
    assert alarms(diagnose(ledger, "r").groups[0])[0] == "superseded"
    result = cli_json(path, "diagnose", "r", "--under", made.rescore)
    assert result["retrospective"] and result["groups"][0]["pass_at_1"]["rate"] == 1


def test_another_score_decides_under_its_name(ledger):
    samples = [{"task": n, "correct": True, "scores": {"strict": n / 2}} for n in range(3)]
    group, found = examined(ledger, samples, under="strict")
    assert group.outcomes.correct == 1 and [ref.task for ref in found["partial"].samples] == ["1"]


@pytest.mark.parametrize(
    "text",
    [
        "id,category\n1,Wrong time\n2, wrong  TIME \n3,billing\n4,\n5,Other\n1,billing\n",
        "Complaints in May\n\nCategory;Count\nwrong time;2\nbilling;1\nother;2\nGrand Total;5\n",
        "category\tn\nTotal\t5\nwrong time\t1\nWrong_Time\t1\nbilling\t1\n\t2\n",
        '{"category": "wrong time"}\n{"category": ["Wrong time", "billing"]}\n{"text": "?"}\n'
        '{"category": "billing"}\n{"category": null}\n',
        '[{"tag": "wrong time", "n": 2}, {"tag": "billing", "n": 1}, {"n": 2}]',
    ],
)
def test_tickets_as_people_save_them(tmp_path, text):
    (file := tmp_path / "tickets").write_text(text)
    rows = [(row.category, row.tickets) for row in read_tickets(file).rows]
    assert rows == [("wrong time", 2), ("billing", 1), ("other", 2)]


def test_rare_categories_go_under_other_and_lead_to_what_is_measured(ledger, tmp_path):
    (file := tmp_path / "t.csv").write_text(
        "category,count\nTime zones,50\n" + "".join(f"c{n},{n}\n" for n in range(1, 15))
    )
    tickets = read_tickets(file)
    assert sum(row.tickets for row in tickets.rows) == tickets.total == 155
    assert (tickets.rows[-1].category, tickets.rows[-1].tickets) == ("other", 15)
    _, found = examined(
        ledger, [{"task": 1, "family": "time_zones", "correct": False}], tickets=file
    )
    assert "time zones (that family passes 0 of 1)" in found["tickets"].text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topic,text\na,b\n", "no column is named `category`"),
        ("category,count\na,2\nb,many\n", "line 3"),
        ("category,how many\na,40\nb,2\n", "'how many' may hold their counts"),
        ("category,count\na,-1\n", "no count"),
        ("category,count\na,\n", "is empty"),
        ('{"category": "a"}\n{"category": \n', "line 2"),
        ("category\n", "no complaint"),
        ("", "no complaint"),
    ],
)
def test_bad_tickets_are_refused(tmp_path, text, message):
    (file := tmp_path / "t").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_tickets(file)


def test_a_diagnosis_imports_nothing_heavy(ledger, path):
    examined(ledger, simulated(0, (4, 1), tasks=5))
    code = (
        "import sys; from evalledger.ledger import Ledger; import evalledger.cli.commands.diagnose "
        f"as d; d.compute(Ledger({str(path)!r})); "
        "print({'scipy', 'numpy', 'sqlite_utils', 'eventsourcing'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "set()\n"


def test_tau_bench_airline(ledger, data):
    file = data / "tau-bench" / "gpt-4o-airline.json"
    import_files(ledger, [file])
    rewards = {}
    for row in json.loads(file.read_text()):
        rewards.setdefault(str(row["task_id"]), set()).add(row["reward"])
    head, (group,) = ledger.head, diagnose(ledger).groups
    assert set(group.findings[0].tasks) == {task for task, seen in rewards.items() if len(seen) > 1}
    assert len(group.findings[0].tasks) == 26 and group.stability.pass_hat_k == pytest.approx(0.2)
    selection = group.components["selection"]
    assert group.traced and 0 < selection.right < selection.scored and ledger.head == head
    made = rescore(ledger, "trajectory", second_opinion=True, reason="components")
    stored = report(ledger, under=made.rescore).groups[0].components["selection"]
    assert stored == (selection.right, selection.scored)


def test_a_component_that_is_never_right_points_at_its_labels(ledger):
    samples = [{"task": n, "correct": True, "components": {"selection": [0, 2]}} for n in range(40)]
    _, found = examined(ledger, samples)
    assert found["component"].alarm and "check that the labels fit" in found["component"].text
