"""Decide which type errors the change has caused."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from maker_checker.change import Change, Tree, text_of
from maker_checker.checks.types.paths import locate, member_of
from maker_checker.evidence import NoEvidenceError, excerpt, last_line
from maker_checker.languages import TypeCheck
from maker_checker.languages.node import layout as node_layout
from maker_checker.languages.node.names import could_be_global
from maker_checker.languages.project import Project
from maker_checker.languages.python.layout import is_own_code
from maker_checker.languages.results import Diagnostic, TypeRun, new_diagnostics
from maker_checker.report import CheckStatus, Finding
from maker_checker.util.text import code_span
from maker_checker.verdict.results import CheckResult, counted

_CAN_FAIL = {
    *("syntax", "name-defined", "used-before-def", "attr-defined", "union-attr", "operator", "index", "abstract"),
    *("call-arg", "call-overload", "arg-type", "return-value", "typeddict-item", "unused-coroutine", "str-format"),
    *("reportUndefinedVariable", "reportAttributeAccessIssue", "reportOptionalMemberAccess", "reportOperatorIssue"),
    *("reportCallIssue", "reportArgumentType", "reportReturnType", "reportIndexIssue"),
    *("TS2304", "TS2552", "TS2448", "TS2305", "TS2724", "TS2339", "TS2551", "TS2349", "TS2351", "TS2488", "TS2588"),
    *("TS2554", "TS2555", "TS2345", "TS2322", "TS2531", "TS2532", "TS18047", "TS18048"),
}
_BUILTIN = r"(?:str|bytes|int|float|bool|(?:list|dict|set|tuple)\[[^\"]*\])"
_BUILTIN_OPERANDS = re.compile(rf'Unsupported operand types for \S+ \("{_BUILTIN}" and "{_BUILTIN}"\)')
_BUILTIN_MEMBERS = {name for kind in (str, bytes, int, float, list, dict, set) for name in dir(kind)}
_NO_ATTRIBUTE = re.compile(r'"(?P<owner>[^"]+)" has no attribute "(?P<name>\w+)"')
_NO_PROPERTY = re.compile(r"Property '(?P<name>\w+)' does not exist on type '(?P<owner>[^']+)'")
_PLAIN_TYPE = re.compile(rf"{_BUILTIN}|string|number|boolean|\w+\[\]")
_WRONG_CALL = re.compile(r'(?:Missing|Too many|Too few|Unexpected keyword) .* (?:for|to) "(\w+)"(?:;|$)')
_FORMATS = (
    re.compile(r"(?P<path>[^:]+):(?P<line>\d{1,9})(:\d+)*: error: (?P<message>.*?)(  \[(?P<code>[\w-]+)\])?"),  # mypy
    re.compile(r"(?P<path>.+?)\((?P<line>\d{1,9}),\d+\): error (?P<code>TS\d+): (?P<message>.*)"),  # tsc
    re.compile(r"(?P<path>.+?):(?P<line>\d{1,9}):\d+ - error (?P<code>TS\d+): (?P<message>.*)"),  # tsc --pretty
    re.compile(
        r"\s*(?P<path>[^:]+):(?P<line>\d{1,9}):\d+ - error:? (?P<message>.*?)( \((?P<code>report\w+)\))?"
    ),  # pyright
    re.compile(r"(?P<path>.+?\.rs):(?P<line>\d{1,9}):\d+: error\[(?P<code>E\d+)\]: (?P<message>.*)"),  # rustc
    re.compile(r"(?P<path>\S.*?\.go):(?P<line>\d{1,9})(:\d+)?: (?P<code>)(?P<message>.*)"),  # go build
)
_REPORTS_ERROR = re.compile(r"\berror TS\d+:|\d\)?(:| -) error\b")
_IN_DEPENDENCY = re.compile(r"(node_modules|site-packages|\.yarn/\w+)/.*\berror\b")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MISSING_STUBS = {"import-untyped", "import-not-found", "import", "TS7016"}
_FOLLOWS_FROM_MISSING_STUBS = {"no-any-return", "no-any-unimported", "untyped-decorator", "unused-ignore", "misc"}
_STOPS_TSC = re.compile(r"error TS(10[01]\d|11[0-4]\d|5\d{3}|6053|2688|18003):")
"""Errors of syntax and of settings."""
_STYLE = {"var-annotated", "no-redef", "has-type", "method-assign", "misc", "unused-ignore"}
_COMMAND_NOT_FOUND = (126, 127)
_ACCEPTED = "Only the base's settings report it: the change relaxes them."
_HIDDEN = (
    "The change hides it from the type checker, but the line fails when it runs. Remove the suppression to see it."
)


def is_product(path: str, project: Project) -> bool:
    """Whether a file is the project's own code. Tests break types on purpose, and examples need other packages."""
    own = path.removeprefix(f"{project.path}/")
    return is_own_code(own) if own.endswith(".py") else node_layout.is_product(own)


def can_fail_when_run(error: Diagnostic) -> bool:
    return error.code in _CAN_FAIL


def must_fail_when_run(error: Diagnostic, output: str, project: Project, tree: Tree) -> bool:
    """Whether the error cannot be one of the checker's own mistakes, for which a suppression is the right answer."""
    text = text_of(tree, error.path)
    line = "".join(text.split("\n")[error.line - 1 : error.line])
    match error.code:
        case "operator":
            # For a union, mypy names the member that does not fit, and adds a note.
            note = rf"{re.escape(error.path.rpartition('/')[2])}:{error.line}:[\d:]* note: .*operand"
            return bool(_BUILTIN_OPERANDS.match(error.message)) and not re.search(note, output)
        case "attr-defined" | "TS2339" | "TS2551":
            found = _NO_ATTRIBUTE.match(error.message) or _NO_PROPERTY.match(error.message)
            return bool(found and _calls_missing_method(found["owner"], found["name"], line, project, tree))
        case "call-arg":
            found = _WRONG_CALL.match(error.message)
            return bool(found and _is_plain_function(found[1], project, tree))
        case "TS2304" | "TS2552":
            found = re.match(r"Cannot find name '([\w$]+)'", error.message)
            return bool(found and not could_be_global(found[1], error.path, project, tree))
    return error.code in ("TS2588", "TS2448")  # assigning to a constant, and using one before it is declared


def _calls_missing_method(owner: str, name: str, line: str, project: Project, tree: Tree) -> bool:
    """Whether a line calls a method that nothing defines, on a built-in value or a class that inherits nothing."""
    if not re.search(rf"(?<!self)(?<!cls)(?<!this)\.{name}\(", line) or name in _BUILTIN_MEMBERS:
        return False
    sources = [text for text in _sources(project, tree) if name in text or owner in text]
    mentioned_otherwise = re.compile(rf"(?<![.\w]){name}\b|\.{name}\b(?!\()")
    if any(map(mentioned_otherwise.search, sources)):
        return False
    declared = re.compile(rf"\bclass {re.escape(owner)}\s*[:{{]")
    return bool(_PLAIN_TYPE.fullmatch(owner)) or any(map(declared.search, sources))


def _is_plain_function(name: str, project: Project, tree: Tree) -> bool:
    """Whether the project defines it with no decorator, which could supply arguments."""
    definition = re.compile(rf"(?:\A|\n\n)(?:async )?def {name}\(")
    return any(map(definition.search, _sources(project, tree)))


def _sources(project: Project, tree: Tree) -> Iterator[str]:
    paths = (path for path in tree.paths if path.endswith(".py") or node_layout.is_source(path))
    return (text_of(tree, path) for path in paths if project.holds(path))


def errors_of(run: TypeRun, project: Project, tree: Tree) -> list[Diagnostic]:
    return _read(run, project, tree)[0]


def _read(run: TypeRun, project: Project, tree: Tree) -> tuple[list[Diagnostic], list[str]]:
    """Return the errors, and the lines that report one which is neither in a known file nor in a dependency."""
    errors, untraced, position = [], [], 0
    output = _COLOUR.sub("", run.output)
    for line in output.split("\n"):
        found = next(filter(None, (pattern.fullmatch(line[:2000].rstrip()) for pattern in _FORMATS)), None)
        if found and (path := locate(found["path"], output, position, project, tree)):
            code = found["code"] or ("compile-error" if path.endswith((".go", ".rs")) else "error")
            errors.append(Diagnostic(path=path, line=int(found["line"]), code=code, message=found["message"]))
        elif _REPORTS_ERROR.search(line) and not _IN_DEPENDENCY.search(line):
            untraced.append(line.strip())
        position += len(line) + 1
    # Several configurations of one project may hold the same file.
    return list(dict.fromkeys(errors)) if "error TS" in output else errors, untraced


def is_complete(run: TypeRun, project: Project, tree: Tree) -> bool:
    """Whether the checker looked at all of the code."""
    reported = errors_of(run, project, tree) or _checked_the_project(run)
    return run.succeeded or bool(reported and not run.timed_out and not _stopped_early(run))


def judge(
    head: TypeRun, base: TypeRun | None, check: TypeCheck, project: Project, change: Change, own: TypeRun | None = None
) -> CheckResult:
    """`head` ran under the base's rules. `own` ran under the head's own settings, if the change edits them."""
    errors = errors_of(head, project, change.head)
    old = errors_of(base, project, change.base) if base else []
    if not head.succeeded and not errors and not (base and _checked_the_project(head) and _checked_the_project(base)):
        return _failure_without_errors(head, base, bool(old), check, project, change.head)
    if base and not base.succeeded and not old and not _checked_the_project(base):
        return _not_compared(f"{code_span(check.command)} cannot run on the base: {last_line(base.output)}")
    new = new_diagnostics(errors, old, change)
    kept_clean = check.configured or all(error.code in _MISSING_STUBS for error in old)
    unstubbed = {error.path for error in errors if error.code in _MISSING_STUBS}
    # What tsc already says of the base may come from generated files that are not here, and recur in sound code.
    tolerated = {(member_of(error.path, project), error.code) for error in old if error.code.startswith("TS")}

    def blocks(error: Diagnostic) -> bool:
        is_tolerated = (member_of(error.path, project), error.code) in tolerated
        return kept_clean and not is_tolerated and not _only_warns(error, unstubbed, head, check)

    rejected = errors_of(own, project, change.head) if own and is_complete(own, project, change.head) else errors
    places = {error.place for error in rejected}
    findings = []
    for error in new:
        finding = _finding(error, blocks(error), check, project)
        if module := _removed_module(error, old, change):
            message = f"`{error.path}` imports what the change removes: there is no module named '{module}'."
            finding = finding.but(blocking=True, message=message)
        if error.place not in places:
            serious = finding.blocking and can_fail_when_run(error) and is_product(error.path, project)
            finding = finding.but(blocking=serious, message=f"{finding.message} {_ACCEPTED}")
        findings.append(finding)
    if len(errors) > len(new):
        findings.append(_already_there(len(errors) - len(new), check, project))
    summary = counted(len(new), "new error") if errors else "no errors" if head.succeeded else "errors outside its code"
    result = CheckResult(summary, findings=tuple(findings), not_checked=tuple(_stopped_early(head)))
    if check.configured and not head.succeeded and (untraced := _new_untraced(head, base, project, change)):
        doubt = f"The type check reports a new error that leads to no committed file: {code_span(untraced[:300])}"
        return replace(result, undecided=(doubt,))
    return result


def _new_untraced(head: TypeRun, base: TypeRun | None, project: Project, change: Change) -> str:
    """Return the first such line that the base does not have. Numbers are left out, since lines move."""
    old = Counter(re.sub(r"\d", "", line) for line in (_read(base, project, change.base)[1] if base else ()))
    for line in _read(head, project, change.head)[1]:
        old[gist := re.sub(r"\d", "", line)] -= 1
        if old[gist] < 0:
            return line
    return ""


def hidden_errors(
    bare: TypeRun, head: TypeRun, paths: Collection[str], project: Project, change: Change
) -> list[Diagnostic]:
    """The errors that appear in `bare`, a run without the new suppressions, and that are sure to fail when run."""
    shown = set(errors_of(head, project, change.head))
    hidden = [error for error in errors_of(bare, project, change.head) if error.path in paths and error not in shown]
    return [error for error in hidden if must_fail_when_run(error, bare.output, project, change.head)]


def judge_hidden(
    hidden: Sequence[Diagnostic], base: TypeRun | None, check: TypeCheck, project: Project, change: Change
) -> list[Finding]:
    old = errors_of(base, project, change.base) if base else []
    findings = (_finding(error, True, check, project) for error in new_diagnostics(hidden, old, change))
    return [finding.but(message=f"{finding.message} {_HIDDEN}") for finding in findings]


def _checked_the_project(run: TypeRun) -> bool:
    """Whether tsc checked the project, although it found errors in the declarations of dependencies."""
    return bool(re.search(r"(\):| -) error TS", run.output)) and not run.timed_out and not _STOPS_TSC.search(run.output)


def _removed_module(error: Diagnostic, old: Sequence[Diagnostic], change: Change) -> str | None:
    """The missing module, if it is one that the change removed. mypy reports that like missing stubs."""
    named = re.search(r'"([\w.]+)"', error.message) if error.code in _MISSING_STUBS else None
    if not named or any(before.message == error.message for before in old):
        return None
    stem = named[1].replace(".", "/")
    gone = (f"/{path}" for path in change.paths - change.head.paths)
    return named[1] if any(path.endswith((f"/{stem}.py", f"/{stem}/__init__.py")) for path in gone) else None


def _only_warns(error: Diagnostic, unstubbed: Collection[str], run: TypeRun, check: TypeCheck) -> bool:
    return (
        error.code in _MISSING_STUBS
        or (error.code in _FOLLOWS_FROM_MISSING_STUBS and error.path in unstubbed)
        or (error.code == "unused-ignore" and not run.own_checker)
        or (error.code in _STYLE and not check.configured)
    )


def _finding(error: Diagnostic, blocking: bool, check: TypeCheck, project: Project) -> Finding:
    return Finding(
        check="types",
        rule=error.code,
        subject=error.gist,
        message=f"New type error in `{error.path}`: {error.message} [{error.code}]",
        blocking=blocking,
        path=error.path,
        line=error.line,
        reproduce=project.as_typed(check.command),
    )


def _already_there(count: int, check: TypeCheck, project: Project) -> Finding:
    return Finding(
        check="types",
        rule="already-failing",
        subject=project.path,
        message=f"The base has {counted(count, 'type error')} already.",
        blocking=False,
        preexisting=True,
        reproduce=project.as_typed(check.command),
    )


def _failure_without_errors(
    head: TypeRun, base: TypeRun | None, base_had_errors: bool, check: TypeCheck, project: Project, tree: Tree
) -> CheckResult:
    """The result for a command that failed without naming a line."""
    reason = f"{code_span(check.command)} {head.ending}"
    if not check.configured or (base and not base.succeeded and not base_had_errors):
        result = _not_compared(f"{reason}: {last_line(head.output)}")
        if project.types and not _names_a_source_file(head, project, tree):
            doubt = f"The contract's type check did not run on the base or the head: {reason}. Fix `types:`."
            return replace(result, undecided=(doubt,))
        return result
    if not project.types or head.timed_out:
        raise NoEvidenceError(reason, head.output, timed_out=head.timed_out)
    finding = Finding(
        check="types",
        rule="failure",
        subject=project.path,
        message=f"The type check {reason}: {last_line(head.output)}",
        blocking=True,
        reproduce=project.as_typed(check.command),
        detail=excerpt(head.output),
    )
    return CheckResult(reason, findings=(finding,))


def _names_a_source_file(run: TypeRun, project: Project, tree: Tree) -> bool:
    """Whether it reports on the code, in a format that is not known here. If not, the command never got that far."""
    named = re.finditer(r"^(?:.{0,200}?[\"'`])??([^\"'`\n]{1,300}?\.\w+)[:(]\d", run.output, re.MULTILINE)
    paths = (locate(found[1], run.output, found.start(1), project, tree) for found in named)
    return run.exit_code not in _COMMAND_NOT_FOUND and any(paths)


def _not_compared(why: str) -> CheckResult:
    return CheckResult("could not run", CheckStatus.ERROR, not_checked=(f"Types: {why}",))


def _stopped_early(run: TypeRun) -> Sequence[str]:
    stopped = "errors prevented further checking" in run.output or _STOPS_TSC.search(run.output)
    return (
        ["Types: the checker stopped at its first errors, so the rest of the code was not looked at."]
        if stopped
        else []
    )
