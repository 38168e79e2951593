"""Path patterns as people write them in a contract."""

from collections.abc import Iterable

from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Patterns start at the repository's root: `*` stays in a folder, `**` does not, and a folder holds all below."""
    roots = [pattern.removeprefix("./").strip("/") for pattern in patterns]
    return any(glob.globmatch(path, [root, f"{root}/**"], flags=_FLAGS) for root in roots if root)
