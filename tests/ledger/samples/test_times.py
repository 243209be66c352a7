import pytest

from evalledger.ledger.errors import BadInput
from evalledger.ledger.samples.times import seconds_of


@pytest.mark.parametrize(
    "text",
    [
        *("2026-01-31T09:30:00Z", "2026-01-31 10:30+01:00", "2026/01/31 09:30", "20260131T0930"),
        *("31/01/2026 09:30", "1/31/2026 9:30 AM", "31.01.2026 09:30", "Jan 31, 2026 09:30 UTC"),
        *("Sat, 31 Jan 2026 11:30:00 GMT+0200", "1769851800", "1769851800000", "1769851800.0"),
    ],
)
def test_spellings_of_one_moment(text):
    assert seconds_of(text) == 1769851800


def test_dots_put_the_day_first():
    assert seconds_of("01.02.2026") == seconds_of("2026-02-01")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01/02/2026", "ambiguous: 02 January or 01 February"),
        ("31 Jan 2026 09:30 IST", "zone 'IST'"),
        *((text, "not a time") for text in ("09:30", "4.2", "March 2026", "", "2026-13-45")),
        ("2026-13-01", "not a time"),
    ],
)
def test_what_does_not_fix_a_moment_is_refused(text, message):
    with pytest.raises(BadInput, match=message):
        seconds_of(text)
