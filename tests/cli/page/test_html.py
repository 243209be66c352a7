"""What the page says, what it keeps to itself, and where it may be written."""

import re
import sqlite3
from contextlib import closing
from html import unescape
from pathlib import Path

import pytest

from evalledger.cli.page import audit as page_module
from evalledger.cli.page import write_page, write_plan_page
from evalledger.cli.page.charts import linear
from evalledger.ledger import BadInput, Verdict, redact
from evalledger.projections import plan, rescore
from evalledger.projections.overview.selection import Limits
from support import CONDITION, GATE, cli, cli_json, record, refused, round_samples


@pytest.fixture
def file(tmp_path):
    return tmp_path / "page.html"


@pytest.fixture
def gated(ledger):
    ledger.set_gate(GATE)
    record(ledger, "r1", round_samples())
    record(ledger, "r2", round_samples())
    return ledger


def source(ledger, file, **options):
    return Path(write_page(ledger, file, **options).file).read_text("utf-8")


def text(html):
    return " ".join(unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.S)).split())


def sections(html):
    return re.findall(r'<section id="([^"]*)"', html)


def check_links(html):
    ids = re.findall(r' id="([^"]*)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r' (?:href|src)="([^"]*)"', html)) <= {f"#{name}" for name in ids}


def test_the_demo_has_its_sections_and_leads_to_every_round(demo):
    html = Path(demo.page).read_text("utf-8")
    assert sections(html) == [
        *("timeline", "grid", "rounds", "hindsight", "comparison"),
        *("rates", "components", "checks", "learning", "runs"),
    ]
    check_links(html)
    assert all(f'href="#r{each.position}"' in html for each in demo.audit.rounds)
    said = text(html)
    assert f"{len(demo.audit.repairs[0].voided)} promotions voided by a repair" in said
    assert f"retrospective, non-promoting {demo.repair.correct_after:,} of" in said


def test_it_opens_with_the_frontier_its_gate_and_the_head(gated, path, file):
    result = cli_json(path, "html", "-o", file)
    html = file.read_text("utf-8")
    top = text(html.partition("<section")[0])
    assert "frontier=1; languages=python,javascript,julia; fanout=16; required=12" in top
    assert gated.head.hash in top and f"{gated.head.position} events verified" in top
    assert (result["bytes"], result["left_out"]) == (file.stat().st_size, [])
    assert sections(html) == ["timeline", "grid", "rounds", "rates", "checks", "runs"]


def test_doubts_are_named_at_the_top(gated, file):
    record(gated, "reworded", round_samples(prompt="The answer is 42."))
    record(gated, "slip", round_samples(2))
    gated.retract("slip", reason="the wrong file")
    gated.run("abandoned", condition=CONDITION).add_many(round_samples(2, 3))
    html = source(gated, file, verify=False)
    top = text(html.partition("<section")[0])
    for doubt in ("1 changed question reworded", "1 retraction slip", "1 open run abandoned"):
        assert doubt in top
    assert "Events not verified" in top and "Optional stopping" in top
    assert "the wrong file" in html and "Failed: the run is still open" in text(html)


def test_a_repair_in_force_shows_no_frontier(gated, file):
    rescore(gated, "boxed", repair=True, reason="took any number")
    said = text(source(gated, file))
    assert "Frontier 0 of 5 problems met" in said and "1 would be met but for rescore-1" in said
    assert "No run under another scorer has followed" in said


def test_a_damaged_ledger_says_so(gated, path, file):
    cli(path, "frontier")
    with closing(sqlite3.connect(path)) as db, db:
        for (name,) in db.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall():
            db.execute(f"DROP TRIGGER {name}")
        db.execute(
            "UPDATE stored_events SET state = CAST(replace(state, 'true', 'false') AS BLOB) "
            "WHERE topic = 'verdict.1' AND originator_version = 3"
        )
    assert "NOT VERIFIED" in cli(path, "html", "-o", file, code=1).stdout
    assert "The ledger is damaged" in text(file.read_text("utf-8").partition("<section")[0])


def noting(sample):
    return Verdict({"right": True}, note="secret-note")


def test_free_text_needs_with_text(ledger, file):
    ledger.set_gate(GATE)
    fields = {name: f"secret-{name}" for name in ("prompt", "output", "target", "error")}
    for run in ("a", "b"):
        settings = {"temperature": 0.6125, "system": f"secret-setting-{run}"}
        condition = {"model": "m", "settings": settings, "sandbox": f"secret-sandbox-{run}"}
        record(ledger, run, round_samples(**fields), condition, scorer=noting)
    rescore(ledger, "boxed", second_opinion=True, reason="secret-reason")
    assert not re.search(r"secret|0\.6125", source(ledger, file, compare=("a", "b")))
    found = set(
        re.findall(r"secret-([a-z]+)", source(ledger, file, compare=("a", "b"), with_text=True))
    )
    assert found == {*fields, "note", "setting", "sandbox", "reason"}


def test_redacted_text_stays_erased(ledger, file):
    record(ledger, "a", round_samples(output="secret"))
    redact(ledger, "a", whole_run=True, reason="private")
    html = source(ledger, file, with_text=True)
    assert "secret" not in html and "redacted" in html


def test_control_characters_and_half_characters_are_harmless(ledger, file):
    record(ledger, "a", round_samples("x\u202ey", output="\x1b[2J\ud800\nsecond line"))
    html = source(ledger, file, with_text=True)
    assert "\u202e" not in html and "\x1b" not in html and "\nsecond line</pre>" in html


def test_a_page_shrinks_until_it_fits_and_says_so(ledger, file, monkeypatch):
    ledger.set_gate(GATE)
    for number in range(12):
        output = "<" * 5000 + "the end"
        record(ledger, f"r{number}", round_samples(1, 3 if number == 2 else 16, output=output))
    monkeypatch.setattr(page_module, "MOST_BYTES", 300_000)
    monkeypatch.setattr(page_module, "Limits", lambda: Limits(40, 40, 40, 600, 200_000))
    result = write_page(ledger, file, with_text=True)
    html = file.read_text("utf-8")
    assert result.bytes <= 300_000 and "characters left out" in html and "the end" in html
    shown = html.count("<tr><td>python #") * 3
    assert f"{576 - shown} of 576 sample verdicts" in text(html.partition("<footer")[2])
    assert len(result.left_out) >= 2 and html.count("✕ fail") == 39  # The failed round is kept.
    check_links(html)


def test_tracks_stay_apart(gated, file):
    record(gated, "other", round_samples(), track="a-side")
    gated.step(1, {"reward": 0.5}, track="only-steps")
    html = source(gated, file)
    assert re.findall("<h1>(.*?)</h1>", html) == ["main", "a-side", "only-steps"]
    check_links(html)
    assert "a-side" not in source(gated, file, track="main")
    assert write_page(gated, file, compare=("r1", "r2")).tracks == ["main"]


@pytest.mark.parametrize("samples", [None, [], [{"task": 1}], [{"task": 1, "replay": True}]])
def test_thin_histories(ledger, file, samples):
    ledger.set_gate(GATE)
    if samples is not None:
        record(ledger, "thin", samples)
        record(ledger, "elsewhere", samples, track="other")
    assert "Frontier 0 of 5 problems met" in text(source(ledger, file, with_text=True))


def test_a_track_without_a_gate_opens_with_its_rate(ledger, file):
    record(ledger, "held", round_samples(correct=4), purpose="held-out")
    rescore(ledger, "boxed", repair=True, reason="took any number")
    said = text(source(ledger, file))
    assert "by a scorer since declared defective 0.250 12 of 48 correct Held-out" in said
    assert "A scorer was declared defective" in said and "frontier=" not in said


@pytest.mark.parametrize("suffix", ["", "-wal", "-views", "-queue", "-journal", "-views-journal"])
def test_the_ledgers_files_are_not_overwritten(gated, path, suffix):
    assert "ledger's own files" in refused(path, "html", "-o", f"{path}{suffix}")


def test_only_a_page_is_replaced(gated, path, file, tmp_path):
    (log := tmp_path / "run.jsonl").write_text("{}")
    assert "no HTML page" in refused(path, "html", "-o", log) and log.read_text() == "{}"
    with pytest.raises(BadInput, match="no HTML page"):
        write_plan_page(plan(delta=0.3, stake=9), path)
    before = source(gated, file)
    assert "no track" in refused(path, "html", "-o", file, "--track", "mian")
    assert "no run" in refused(path, "html", "-o", file, "--compare", "r1", "r3")
    assert "--compare" in refused(path, "html", "-o", file, "--vary", "model")
    assert "folder does not exist" in refused(path, "html", "-o", tmp_path / "no" / "a.html")
    assert file.read_text("utf-8") == before


@pytest.mark.parametrize(
    ("given", "regime"),
    [
        ({"good_error": 0.05, "bad_error": 0.15, "stake": 330}, "batch"),
        ({"delta": 0.01, "stake": 2}, "faith"),
        ({"delta": 0.05, "stake": 1e6, "max_cases": 100}, "monitor"),
        ({"delta": 1e-12, "stake": 1e100, "cost": 1e-100}, "batch"),
        ({"delta": 1e6, "stake": 1e-100, "cost": 1e100}, "faith"),
    ],
)
def test_the_plan_page(file, given, regime):
    html = write_plan_page(plan(**given), file).read_text("utf-8")
    assert f"The regime is {regime}" in text(html) and f">{regime}</text>" in html
    assert sections(html) == ["cost", "regimes", "assumptions"]
    assert not re.search(r"\b(nan|inf)\b", html)


@pytest.mark.parametrize("values", [(0, 0), (0, 1), (-3.2, 7e5), (1e-9, 3e-9), (5, 5), (0, 1e-200)])
def test_an_axis_covers_its_values(values):
    axis = linear("", values)
    assert all(-1e-6 <= axis.at(value) <= 100 + 1e-6 for value in values)
    assert 2 <= len(axis.ticks) <= 7


def test_a_comparison_stands_under_its_own_track(ledger, file):
    for run in ("x1", "x2", "y1", "y2"):
        record(ledger, run, round_samples(), track=run[0])
    write_page(ledger, file, compare=[("x1", "x2"), ("y1", "y2")])
    _, first, second = file.read_text("utf-8").split("<article")
    assert "x2 against x1" in first and "y2 against y1" not in first
    assert "y2 against y1" in second


def test_the_list_of_tracks_says_that_it_is_cut(ledger, file):
    for track in range(14):
        record(ledger, f"r{track}", [{"task": 1}], track=f"t{track}")
    write_page(ledger, file)
    assert "and 2 left out" in file.read_text("utf-8").partition("</nav>")[0]
