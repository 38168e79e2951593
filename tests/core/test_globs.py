import pytest

from maker_checker.core.errors import UserError
from maker_checker.core.globs import matches


@pytest.mark.parametrize(
    ("pattern", "path", "matched"),
    [
        ("docs/**", "docs/a/b.md", True),
        ("docs", "docs/a.md", True),
        ("./docs/", "docs/a.md", True),
        ("docs", "docs2/a.md", False),
        ("*.md", "README.md", True),
        ("*.md", "docs/a.md", False),
        ("**/*.{md,rst}", ".github/a b.rst", True),
        ("", "a.md", False),
    ],
)
def test_patterns(pattern, path, matched):
    assert matches(path, [pattern]) is matched


def test_a_pattern_that_would_run_for_ever_is_refused():
    with pytest.raises(UserError, match="too long"):
        matches("a" * 200 + "/b", ["*a" * 30 + "*[0-9]"])
