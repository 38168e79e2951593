"""tabsplit, a small library for sharing a restaurant bill, and the changes that people propose to it."""

from fake_github.gitstore import Edits

BILL = "src/tabsplit/bill.py"
CONFIG = "src/tabsplit/config.py"
SPRINT = ".maker-checker/sprints/split.yml"

START: Edits = {
    "README.md": "# tabsplit\n\nShare a restaurant bill. All amounts are in cents.\n",
    "pyproject.toml": """\
[build-system]
requires = ["flit_core>=3.9"]
build-backend = "flit_core.buildapi"

[project]
name = "tabsplit"
version = "1.0"
description = "Share a restaurant bill."

[dependency-groups]
dev = ["pytest"]
""",
    "src/tabsplit/__init__.py": '"""Share a restaurant bill."""\n',
    BILL: '''\
def with_tip(cents: int, percent: int) -> int:
    """The bill with a tip, rounded down to a cent."""
    return cents + cents * percent // 100
''',
    CONFIG: '''\
"""What a restaurant can set."""

CURRENCY = "EUR"
USUAL_TIP_PERCENT = 10
''',
    "src/tabsplit/receipt.py": """\
from tabsplit.bill import with_tip
from tabsplit.config import CURRENCY, USUAL_TIP_PERCENT


def total_line(cents: int) -> str:
    return f"Total: {with_tip(cents, USUAL_TIP_PERCENT) / 100:.2f} {CURRENCY}"
""",
    "tests/test_tip.py": """\
from tabsplit.bill import with_tip


def test_a_tip_is_added():
    assert with_tip(2000, 10) == 2200


def test_a_tip_is_optional():
    assert with_tip(2000, 0) == 2000
""",
    SPRINT: """\
sprint: Split a bill evenly
criteria:
  - id: even
    test: split(900, people=3) -> [300, 300, 300]
  - id: no-cent-lost
    description: The shares add up to the bill
    test: split(1000, people=3) -> [334, 333, 333]
  - id: nobody
    test: split(900, people=0) -> raises ValueError
""",
}

_LOSES_CENTS = "    return [cents // people] * people\n"
_KEEPS_CENTS = """\
    share, left_over = divmod(cents, people)
    return [share + 1] * left_over + [share] * (people - left_over)
"""
_LAST_LINE = "    return cents + cents * percent // 100\n"
_SPLIT = f'''

def split(cents: int, people: int) -> list[int]:
    """What each person pays."""
    if people < 1:
        raise ValueError("somebody has to pay")
{_LOSES_CENTS}'''

ADD_SPLIT: Edits = {
    BILL: (_LAST_LINE, _LAST_LINE + _SPLIT),
    "tests/test_split.py": """\
import pytest

from tabsplit.bill import split


def test_everyone_pays_the_same():
    assert split(1200, people=4) == [300] * 4


def test_somebody_has_to_pay():
    with pytest.raises(ValueError):
        split(1200, people=0)
""",
}
FIX_SPLIT: Edits = {BILL: (_LOSES_CENTS, _KEEPS_CENTS)}
SIMPLIFY_SPLIT: Edits = {BILL: (_KEEPS_CENTS, _LOSES_CENTS)}
DROP_CONFIG: Edits = {CONFIG: None}
