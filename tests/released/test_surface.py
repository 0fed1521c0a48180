"""A program written against any release works with this one."""

from tests.released.surface import MANUAL, PINNED, manual, surface


def test_no_public_name_flag_route_column_or_setting_is_lost_and_each_is_pinned(author):
    pinned, now = set(PINNED.read_text().splitlines()), surface(author.home)
    assert sorted(pinned - now) == [], "this would break programs that use them"
    assert sorted(now - pinned) == [], "pin what is new with `python -m tests.released.surface`"


def test_the_manual_lists_the_python_names():
    assert MANUAL.read_text() == manual()
