import re

import pytest

from maker_checker.languages.node.instrumentation import INSTRUMENTATION as JAVASCRIPT
from maker_checker.languages.node.syntax import parse
from maker_checker.languages.python.instrumentation import INSTRUMENTATION as PYTHON


@pytest.mark.parametrize(
    ("code", "line", "marked"),
    [
        ("function f() {\n  return {\n    é: 1,\n  };\n}", 3, "function f() {\n  @2; return {\n    é: 1,\n  };\n}"),
        (
            "function f(\n  n,\n) {\n  'use strict';\n  g();\n}",
            2,
            "function f(\n  n,\n) {\n  'use strict';\n  @5; g();\n}",
        ),
        ("const f = (n) =>\r\n  n + 1", 2, "const f = (n) =>\r\n  (@2, n + 1)"),
        ("const f = (a) => (b) => a + b", 1, "const f = (a) => (@1, (b) => (@1, a + b))"),
        ("function f() {\n  if (a) g()\n  else h()\n}", 3, "function f() {\n  if (a) g()\n  else {@3; h()}\n}"),
        ("class A {\n  constructor() {\n    super(1);\n  }\n}", 3, None),
        ("export const a = {\n  b: 1,\n};", 2, None),
    ],
)
def test_a_javascript_marker_goes_where_code_may(code, line, marked):
    text = JAVASCRIPT.mark(code, {line}, "m").text

    assert not parse(text).has_error
    assert re.sub(r"Object\(globalThis\)\S*'m:?(\d*)'\)", r"@\1", text) == f"{marked or code}\n;@;\n"


@pytest.mark.parametrize(
    ("language", "line", "mutated"),
    [
        (PYTHON, "return 'é' if n >= 10 else ''", "return 'é' if n < 10 else ''"),
        (PYTHON, "total = f('é', n * 2)", "total = f('é', n // 2)"),
        (PYTHON, "if a and b: return", "if a or b: return"),
        (PYTHON, "return 'x' + name", "return None"),
        (PYTHON, "await store.save(n)", "pass"),
        (PYTHON, "logger.info('%d', n + 1)", None),
        (PYTHON, "if n > 1: print(n)", None),
        (PYTHON, "raise ValueError(n + 1)", None),
        (PYTHON, "size: A | B = n", None),
        (JAVASCRIPT, "return f('é', n >= 10);", "return f('é', n < 10);"),
        (JAVASCRIPT, "if (done) return;", "if (!(done)) return;"),
        (JAVASCRIPT, "return items.join();", "return undefined;"),
        (JAVASCRIPT, "items.push(n);", ";"),
        (JAVASCRIPT, "if (n > 1) console.warn(n + 1);", None),
        (JAVASCRIPT, "throw new Error('x' + n);", None),
    ],
)
def test_the_first_mutant_of_a_line(language, line, mutated):
    around = "N = 1 + 1\r\nasync def f():\r\n    {}\r\n" if language is PYTHON else "n = 1 + 1\nfunction f() {{\n{}\n}}"
    text = around.format(line)
    first = next(language.mutants(text), None)

    assert (first and first.applied(text).decode()) == (mutated and around.format(mutated))
