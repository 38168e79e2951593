"""Where inputs come from in JavaScript, and who can call them."""

import json

import pytest
from pydantic import ValidationError

from maker_checker.checks.edge_inputs.node.examples import Example, Input
from maker_checker.checks.edge_inputs.node.modules import Modules
from maker_checker.checks.edge_inputs.node.readme import calls_in
from maker_checker.checks.edge_inputs.node.rewriting import rewritten
from maker_checker.checks.edge_inputs.node.variations import Varier, with_symbol
from maker_checker.languages.node.changes import ChangedModules
from maker_checker.languages.node.values import Imported
from tests.support.node import PROJECT
from tests.support.repos import memory_change

MANIFEST = {"name": "shop", "version": "1.0.0", "main": "dist/index.js", "files": ["dist"]}


def own(specifier):
    return "index.js" if specifier == "shop" else None


def shown(code):
    readme = f"```js\nimport shop, {{ cut }} from 'shop';\n```\nText\n```js\n{code}\n```\n```sh\ncut(1)\n```"
    return [Input(calls, "hints", "shop") for calls in calls_in(readme, own)]


def modules_of(files):
    return Modules(ChangedModules(memory_change({"package.json": json.dumps(MANIFEST), **files}, {}), PROJECT))


@pytest.mark.parametrize(
    ("code", "calls"),
    [
        ("cut('a\\n', [1, -2.5], {'a-b': null, c: /x/})", ['cut("a\\n", [1, -2.5], {"a-b": null, c: /x/})']),
        ("console.log(shop.cut(true))", ["shop.cut(true)"]),
        ("const { trim } = require('shop'); trim('a')", ['shop.trim("a")']),
        ("const a = await shop(); a.add(1)", ["shop()", "const result1 = await shop()\nresult1.add(1)"]),
        ("cut(name); cut({...all}); other('a'); const shop = 1; shop('a')", []),
    ],
)
def test_a_readme_gives_its_calls_with_literal_arguments(code, calls):
    assert [example.code for example in shown(code)] == calls


@pytest.mark.parametrize(
    ("call", "varied", "doubt"),
    [
        ("cut('ab')", 'cut("")', ""),
        ("cut('ab')", 'cut("ab::")', ""),
        ("cut('ab')", "cut(null)", "type"),
        ("cut('ab')", "cut()", "type"),
        ("cut('ab')", 'cut("constructor")', "use"),
        ("cut('fast')", 'cut("")', "option"),
        ("cut('a=b')", 'cut("a*=b")', ""),
        ("cut([{a: 1}])", "cut(Array(2).fill({a: 1}))", ""),
        ("cut(5)", "cut(0)", ""),
        ("cut(5)", "cut(81)", ""),
        ("cut(5)", "cut(-1)", "use"),
        ("cut(5)", "cut(5.5)", "use"),
        ("cut([1, 2])", "cut([])", ""),
        ("cut(['a', 2])", "cut([])", "type"),
        ("cut([[1, 2]])", "cut([[]])", "type"),
        ("cut(1, {a: true, b: 1})", "cut(1)", ""),
        ("cut(1, {a: true, b: 1})", "cut(1, {a: false, b: 1})", ""),
        ("cut(1, {a: true, b: 1})", "cut(1, {b: 1})", "type"),
    ],
)
def test_a_variation_says_why_callers_may_never_pass_it(call, varied, doubt):
    variations = Varier(["::", 80], {"fast"}).in_turn(shown(call))
    assert next(each.doubt for each in variations if each.code == varied) == doubt


def test_a_symbol_takes_the_place_of_a_removed_key():
    [varied] = [each for each in Varier([], ()).in_turn(shown("cut({a: 1, b: 2})")) if each.code == "cut({b: 2})"]
    assert with_symbol(varied).code == "cut({a: Symbol(), b: 2})"


def test_a_recorded_call_may_not_use_its_own_result():
    with pytest.raises(ValidationError, match="does not exist"):
        Example.model_validate({"calls": [{"callee": {"call": 0}, "arguments": []}]})


@pytest.mark.parametrize(
    "code",
    [
        "vi.mock('shop');",
        "expect(a).not.toBe(1);",
        "a?.b(1);",
        "a`b`;",
        "class A extends B { #a() { super.a(this.#a()); } }",
    ],
)
def test_a_call_that_depends_on_how_it_is_written_is_not_rewritten(code):
    assert rewritten(f"/** @jest-environment jsdom */\n{code}", own) == (
        f"/** @jest-environment jsdom */\n// @ts-nocheck\n{code}"
    )


@pytest.mark.parametrize(
    ("specifier", "module"),
    [
        ("../src/cut.js", "src/cut.ts"),
        ("../src", "src/index.ts"),
        ("@/cut", "src/cut.ts"),
        ("..", "dist/index.js"),
        ("shop", "dist/index.js"),
        ("../dist/cut", "dist/cut.js"),
        ("./helpers", None),
        ("../../other.js", None),
        ("vitest", None),
    ],
)
def test_an_import_of_a_test_is_followed_to_its_module(specifier, module):
    modules = modules_of(dict.fromkeys(("src/index.ts", "src/cut.ts", "test/helpers.ts"), ""))
    assert modules.imported_by("test/cut.test.ts", specifier) == module
    assert modules.built == {"src/index.ts": "dist/index.js"}


@pytest.mark.parametrize(
    ("index", "is_exported"),
    [
        ('export * from "./cut.js";', True),
        ('export { cut as slice } from "./cut.js";', True),
        ('import { cut } from "./cut.js";\nexport { cut };', True),
        ('const { cut } = require("./cut");\nmodule.exports = { cut };', True),
        ('module.exports = require("./cut");', True),
        ('export { other } from "./cut.js";', False),
        ('import { cut } from "./cut.js";\nexport const first = (text) => cut(text);', False),
        ('const { cut } = require("./cut");\nmodule.exports = function (text) { return cut(text); };', False),
    ],
)
def test_a_function_is_public_if_an_entry_point_passes_it_on(index, is_exported):
    modules = modules_of({"src/index.js": index, "src/cut.js": ""})
    assert modules.is_exported(Imported(module="src/cut.js", export="cut")) == is_exported


@pytest.mark.parametrize(
    ("edit", "names"),
    [
        (("a + 1", "a + 2"), ["Cart.add"]),
        (("return 'x'", "return 'y'"), ["label"]),
        (("a: number", "a: bigint"), []),
        (("return 'x'", '/* plain */ return "x";'), []),
    ],
)
def test_types_comments_and_layout_do_not_change_a_function(edit, names):
    source = "class Cart { add(a: number) { return a + 1; } }\nexports.label = function () { return 'x' };"
    code = ChangedModules(memory_change({"cart.ts": source}, {"cart.ts": edit}), PROJECT)
    assert [function.name for function in code.functions] == names
    assert bool(code.files) == bool(names)
