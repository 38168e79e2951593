"""Guess which tests a change is most likely to break, so that they can run before the rest of a long suite."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from maker_checker.change import Change, text_of
from maker_checker.languages import TestSyntax
from maker_checker.languages.results import TestRun

LONG_SUITE_SECONDS = 10
SHARE_OF_SUITE = 0.25
_WORD = re.compile(r"[A-Za-z_]\w+")


def likely_tests(base: TestRun, change: Change, syntax: TestSyntax) -> list[str]:
    """The base's passing tests, by how much their file has to do with the change. Unrelated ones are left out."""
    stems: set[str] = set()
    names: set[str] = set()
    for file in change.files:
        if file.old_path and syntax.is_source(file.old_path):
            stems.add(PurePosixPath(file.old_path).stem.lstrip("_"))
            old, new = (
                syntax.definitions(text_of(tree, path or ""))
                for tree, path in ((change.base, file.old_path), (change.head, file.new_path))
            )
            names.update(word for name in old if new.get(name) != old[name] for word in _WORD.findall(name))
    by_file = defaultdict(list)
    for test in base.passed:
        by_file[test.path or ""].append(test.function)

    def closeness(path: str) -> int:
        words = set(_WORD.findall(text_of(change.base, path)))
        is_named_after = any(re.search(rf"(^|[\W_]){re.escape(stem)}[._]", PurePosixPath(path).name) for stem in stems)
        return 4 * (path in change.paths) + 4 * is_named_after + 2 * bool(words & names) + bool(words & stems)

    ranked = sorted(((closeness(path), path) for path in by_file), key=lambda pair: (-pair[0], pair[1]))
    best = [path for score, path in ranked if score and 2 * score > ranked[0][0]]
    return list(dict.fromkeys(test for path in best for test in by_file[path]))
