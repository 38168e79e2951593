"""Turn a difference in the state that a Python call leaves into a case whose value shows it."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence

from maker_checker.checks.edge_inputs.evidence import Case, Pair

_EXAMPLES_PER_PART = 2
_MOST_CASES = 40


def cases_showing_state(pairs: Sequence[Pair]) -> list[Case]:
    return list(_shortest(pairs))[:_MOST_CASES]


def _shortest(pairs: Sequence[Pair]) -> Iterator[Case]:
    counts: Counter[tuple[str, str]] = Counter()
    plain = (pair for pair in pairs if not (pair.case.doubt or pair.case.aspect) and pair.changed_state)
    for pair in sorted(plain, key=lambda pair: (pair.case.varied, len(pair.case.code))):
        for part in pair.changed_state:
            counts[key := (pair.case.entry, part.rpartition(".")[2])] += 1
            if counts[key] <= _EXAMPLES_PER_PART and (case := _showing(pair.case, part)):
                yield case


def _showing(case: Case, part: str) -> Case | None:
    *preparation, last = case.code.split("\n")
    if not part.isdigit():
        last = f"result = {last}" if part.startswith("result.") else last
        return case.but(code="\n".join([*preparation, last, part]), aspect="attribute")
    try:
        call = ast.parse(last, mode="eval").body
        assert isinstance(call, ast.Call)
        node = [*call.args, *(keyword.value for keyword in call.keywords)][int(part)]
    except (SyntaxError, ValueError, AssertionError, IndexError, RecursionError):  # the sandbox wrote it
        return None
    before, after = last.encode()[: node.col_offset].decode(), last.encode()[node.end_col_offset :].decode()
    lines = [f"argument = {ast.get_source_segment(last, node)}", f"{before}argument{after}", "argument"]
    return case.but(code="\n".join([*preparation, *lines]), aspect="argument")
