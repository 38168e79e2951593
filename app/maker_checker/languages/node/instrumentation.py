"""Markers and mutants in JavaScript and TypeScript. They are put in the source, so any compiler may come after."""

import re
from collections.abc import Collection, Iterator

from tree_sitter import Node

from maker_checker.languages.instrumentation import EDITED, NOT_WORTH_TESTING, Instrumentation, Marked, Mutant
from maker_checker.languages.node.layout import modules_of
from maker_checker.languages.node.syntax import FUNCTIONS, code_of, find_all, parse
from maker_checker.languages.project import Folder

_STATEMENTS = (
    *("expression_statement", "lexical_declaration", "variable_declaration", "return_statement", "throw_statement"),
    *("if_statement", "switch_statement", "try_statement", "break_statement", "continue_statement"),
    *("for_statement", "for_in_statement", "while_statement", "do_statement"),
)
_LISTS = ("statement_block", "switch_case", "switch_default")
_BRANCHES = ("if_statement", "else_clause")
_MUST_COME_FIRST = re.compile(r"""super\s*\(|["']use [\w ]+["']""")
_RUNS = re.compile(r"\b(function|const|let|var|class|enum|exports)\b")  # a file of types is never loaded
_NO_CODE = re.compile(r"[\s()\[\]{},;]*(//.*|/?\*.*)?")
_PAIRS = (("===", "!=="), ("==", "!="), ("<", ">="), (">", "<="), ("+", "-"), ("*", "/"), ("&&", "||"))
_OPPOSITE = {a: b for pair in _PAIRS for a, b in (pair, pair[::-1])}


def _marker(name: str) -> str:
    return f"Object(globalThis).process?.makerCheckerMarker?.('{name}')"  # `Object()` passes any type check


def _mark(text: str, lines: Collection[int], name: str) -> Marked | None:
    rows = text.split("\n")
    changed = {line - 1 for line in lines if line <= len(rows) and not _NO_CODE.fullmatch(rows[line - 1])}
    if not changed or not _RUNS.search(text) or (root := parse(text)).has_error:
        return None
    source, insertions, statements = text.encode(), [], set()
    for node in _changed_statements(root, changed):
        line = node.start_point[0] + 1
        statements.add(line)
        marker = _marker(f"{name}:{line}")
        if node.type not in _STATEMENTS:
            before, after = f"({marker}, ", ")"
        elif node.parent and node.parent.type in _LISTS:
            before, after = f"{marker}; ", ""
        else:
            before, after = f"{{{marker}; ", "}"
        # At one place, an inner node closes before an outer one, and both before the next one opens.
        insertions += [(node.start_byte, 1, -node.end_byte, before), (node.end_byte, 0, -node.start_byte, after)]
    for place, *_, insertion in sorted(insertions, reverse=True):
        source = source[:place] + insertion.encode() + source[place:]
    return Marked(f"{source.decode()}\n;{_marker(name)};\n", frozenset(statements))


def _changed_statements(root: Node, rows: Collection[int]) -> list[Node]:
    """Those that start on a row or are the innermost around it, and the first of a function whose header is on one."""
    statements: dict[int, Node] = {}
    heads = []
    for function in find_all(root, *FUNCTIONS):
        if body := function.child_by_field_name("body"):
            inside = [*filter(_takes_marker, find_all(body, *_STATEMENTS))]
            inside = inside if body.type == "statement_block" else [body, *inside]
            statements |= {node.id: node for node in inside}
            if inside and any(row in rows for row in range(function.start_point[0], body.start_point[0] + 1)):
                heads.append(inside[0])
    ordered = sorted(statements.values(), key=lambda node: (node.start_byte, -node.end_byte))
    innermost = {row: node for node in ordered for row in range(node.start_point[0], node.end_point[0] + 1)}
    starting = [node for node in ordered if node.start_point[0] in rows]
    return [*{node.id: node for node in (*heads, *starting, *(innermost[r] for r in rows if r in innermost))}.values()]


def _takes_marker(statement: Node) -> bool:
    holder = statement.parent.type if statement.parent else ""
    return holder in (*_LISTS, *_BRANCHES) and not _MUST_COME_FIRST.match(code_of(statement))


def _mutants(text: str) -> Iterator[Mutant]:
    nodes = list(_code_in_functions(parse(text)))
    for mutate in (_with_opposite_operator, _without_effect):
        for node, new in filter(None, map(mutate, nodes)):
            if node.start_point[0] == node.end_point[0]:
                marked = f"{_marker(EDITED)};" if new == ";" else f"({_marker(EDITED)}, {new})"
                yield Mutant(node.start_point[0] + 1, node.start_byte, node.end_byte, new, marked)


def _code_in_functions(node: Node, inside: bool = False) -> Iterator[Node]:
    """Outer nodes first. Messages and logging are left out."""
    if not _is_noise(node):
        yield from [node] if inside or node.type in FUNCTIONS else []
        for child in node.named_children:
            yield from _code_in_functions(child, inside or node.type in FUNCTIONS)


def _is_noise(node: Node) -> bool:
    if node.type == "if_statement" and (then := node.child_by_field_name("consequence")):
        parts = then.named_children if then.type == "statement_block" else [then]
        only_logs = all(part.type == "expression_statement" and _is_noise(part) for part in parts)
        return only_logs and not node.child_by_field_name("alternative")
    if node.type in ("expression_statement", "await_expression") and node.named_children:
        return _is_noise(node.named_children[0])
    if node.type == "call_expression":
        return bool(NOT_WORTH_TESTING.fullmatch(code_of(node, "function")))
    return node.type in ("throw_statement", "template_string")


def _with_opposite_operator(node: Node) -> tuple[Node, str] | None:
    opposite = _OPPOSITE.get(code_of(node, "operator")) if node.type == "binary_expression" else None
    return (node, f"{code_of(node, 'left')} {opposite} {code_of(node, 'right')}") if opposite else None


def _without_effect(node: Node) -> tuple[Node, str] | None:
    if node.type == "if_statement" and (condition := node.child_by_field_name("condition")):
        test = next((part for part in condition.named_children if part.type != "comment"), None)
        return (test, f"!({code_of(test)})") if test else None
    first = node.named_children[0] if node.named_children else None
    value = node.child_by_field_name("body") if node.type == "arrow_function" else first
    if node.type in ("return_statement", "arrow_function") and value:
        if value.type in ("statement_block", "comment", "undefined", "null"):
            return None
        return value, {"true": "false", "false": "true"}.get(value.type, "undefined")
    effects = ("call_expression", "await_expression", "augmented_assignment_expression", "update_expression")
    return (node, ";") if node.type == "expression_statement" and first and first.type in effects else None


INSTRUMENTATION = Instrumentation(
    modules=lambda tree, project: map(project.in_repository, modules_of(Folder(tree, project.path, project.nested))),
    marker=_marker,
    mark=_mark,
    mutants=_mutants,
)
