"""The pages in a real headless Chromium."""

from pathlib import Path

import pytest

from evalledger.cli.page import write_page, write_plan_page
from evalledger.ledger import Ledger
from evalledger.projections import import_files, plan
from support import CONDITION, GATE, record, round_samples

MARKUP = "<img src=x onerror=alert(1)></pre></td></svg><script>alert(2)</script>\"'&amp;"
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
# The lowest contrast of any text with what is behind it, by the formula of WCAG 2.
CONTRAST = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => v / 255)
    .map(v => v <= .04045 ? v / 12.92 : ((v + .055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [.2126, .7152, .0722][i], .05);
  const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === 'rgba(0, 0, 0, 0)' ? behind(node.parentElement) : colour;
  };
  const written = node => [...node.childNodes].some(n => n.nodeType === 3 && n.data.trim());
  return Math.min(...[...document.body.querySelectorAll('*')].filter(written).map(node => {
    const style = getComputedStyle(node);
    const a = light(node.ownerSVGElement ? style.fill : style.color), b = light(behind(node));
    return Math.max(a / b, b / a);
  }));
}"""


@pytest.fixture
def hostile(ledger, tmp_path):
    """Markup, and a long word, wherever a user's text can reach the page."""
    text = MARKUP + "w" * 60
    condition = CONDITION | {"model": text, "checkpoint": text}
    ledger.set_gate(GATE | {"problems": [text], "languages": [text]}, track=text)
    fields = {"output": text, "checks": {text: False}, "components": {text: [1, 2]}}
    for run in ("a", "b", "c"):
        samples = round_samples(text, languages=[text], family=text, **fields)
        record(ledger, text + run, samples + round_samples(MARKUP, fanout=1), condition, track=text)
    ledger.retract(text + "c", reason=text)
    ledger.step(1, {"reward": 1}, checkpoint=text, job=text)
    pair = text + "a", text + "b"
    return write_page(ledger, tmp_path / "page.html", compare=pair, with_text=True).file


def failed_round(demo):
    return next(each for each in demo.audit.rounds if each.reasons == ["required"])


def check_samples_show(page, round):
    target = page.locator(f"#r{round.position}")
    target.locator("table.samples").wait_for()
    assert "too few correct" in target.locator("xpath=../summary").inner_text()
    rows = [
        row for row in target.locator(".samples tbody tr").all_inner_texts() if "replay" not in row
    ]
    shown = {
        name: (sum("✓" in row for row in own), len(own))
        for name in round.languages
        for own in [[row for row in rows if row.startswith(name)]]
    }
    assert shown == round.languages
    assert "✕ fail" in rows[0] and 0 < target.bounding_box()["y"] < 800


def test_from_the_frontier_to_a_failed_rounds_samples(visit, demo):
    page, round = visit(demo.page), failed_round(demo)
    for first in (".figure strong", ".gate-line", ".head", ".findings"):
        box = page.locator(first).first.bounding_box()
        assert box["y"] + box["height"] < 800
    assert page.locator(".figure strong").first.inner_text() == str(demo.frontier.frontier)
    assert not page.locator(f"#r{round.position}").is_visible()
    page.locator(".ladder a").nth(int(round.problem) - 1).click()
    page.locator("tr:target").get_by_title(f"{round.run}: failed").first.click()
    check_samples_show(page, round)


def test_the_same_by_keyboard(visit, demo):
    page, round = visit(demo.page), failed_round(demo)

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                assert (
                    page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
                )
                return page.keyboard.press("Enter")
        pytest.fail(f"{selector} is not within 30 tabs")

    tab_to(f".ladder li:nth-child({round.problem}) a")
    tab_to(f"a[href='#r{round.position}']")
    check_samples_show(page, round)


def test_a_long_history_is_folded_and_links_unfold_it(visit, ledger, tmp_path):
    ledger.set_gate({"problems": 60, "fanout": 1, "required": 1})
    for run in range(15):
        problems = range(4 * run + 1, 4 * run + 5)
        samples = [{"task": n, "correct": n != 40, "output": str(n)} for n in problems]
        record(ledger, f"r{run}", samples, CONDITION | {"checkpoint": f"step-{run}"})
    page = visit(write_page(ledger, tmp_path / "long.html").file, 390)
    assert "20 met problems beyond a gap" in page.locator(".headline").inner_text()
    assert page.locator("table.grid:visible").count() == 1
    assert page.locator("#rounds > .fold").count() == 9
    page.get_by_role("link", name="Problem 40").click()
    page.locator("tr:target").get_by_title("r9: failed").click()
    assert page.locator(".round > :target .samples .bad").is_visible()
    page.get_by_title("r6: promoted").last.click()
    assert page.locator(".round > :target .samples").is_visible() and page.evaluate(OVERFLOW) == 0


def test_markup_is_shown_as_text(visit, hostile):
    page = visit(hostile)
    page.evaluate(OPEN_ALL)
    assert page.locator("img, script").count() == 0
    for place in ("h1", "table.grid tbody th", ".samples pre", ".tiles summary", "#retractions td"):
        assert any(MARKUP in text for text in page.locator(place).all_inner_texts()), place


@pytest.mark.parametrize("width", [320, 390, 760])
def test_nothing_scrolls_sideways(visit, demo, hostile, tmp_path, width):
    planned = write_plan_page(plan(delta=0.3, stake=330, max_cases=20), tmp_path / "plan.html")
    for file in (demo.page, hostile, planned):
        page = visit(file, width)
        page.evaluate(OPEN_ALL)
        assert page.evaluate(OVERFLOW) == 0, file


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_readable_in_both_schemes(visit, demo, scheme):
    page = visit(demo.page, color_scheme=scheme)
    red = page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (red > 128) == (scheme == "light")
    assert page.evaluate(CONTRAST) >= 4.5
    assert page.locator(".plot > svg:not([role=img][aria-label])").count() == 0


def test_print_is_light_and_lists_every_round(visit, demo):
    page = visit(demo.page, color_scheme="dark")
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    shown = page.evaluate("[...document.querySelectorAll('.round')].map(e => e.checkVisibility())")
    assert shown == [True] * len(demo.audit.rounds)


def test_the_policy_stops_what_escaping_might_miss(browser, demo, tmp_path):
    injected = "<script>document.title = 'ran'</script><p id=x style='display: none'>x</p></body>"
    (file := tmp_path / "edited.html").write_text(
        Path(demo.page).read_text("utf-8").replace("</body>", injected), "utf-8"
    )
    page = browser.new_page()
    page.goto(file.as_uri())
    assert page.title() != "ran" and page.locator("#x").is_visible()
    page.close()


def test_the_tau_bench_log(visit, data, tmp_path):
    with Ledger(tmp_path / "tau.db") as ledger:
        import_files(ledger, [data / "tau-bench" / "gpt-4o-airline.json"])
        page = visit(write_page(ledger, tmp_path / "tau.html", with_text=True).file, 390)
    assert page.locator(".figure strong").inner_text() == "0.420"
    assert page.locator("text.end").all_text_contents() == ["pass@k 0.72", "pass^k 0.20"]
    page.locator(".tiles summary").first.click()
    page.locator(".text summary").first.click()
    assert page.locator("pre").first.is_visible() and page.evaluate(OVERFLOW) == 0
