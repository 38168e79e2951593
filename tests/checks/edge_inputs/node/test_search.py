"""The search in JavaScript, with Node and the real test runners."""

import json
from dataclasses import replace
from functools import partial

import pytest

from maker_checker.change import Task
from maker_checker.checks.edge_inputs.node.examples import Input
from maker_checker.checks.edge_inputs.node.modules import Modules
from maker_checker.checks.edge_inputs.node.rewriting import rewritten
from maker_checker.checks.edge_inputs.node.search import Search
from maker_checker.checks.edge_inputs.node.steps import RecordCalls
from maker_checker.languages.node.changes import ChangedModules
from tests.support.node import PROJECT, checkouts
from tests.support.repos import write

pytestmark = pytest.mark.system

CART = """\
class Cart {
  constructor(options) { this.items = []; }
  add(item) { this.items.push(item); return this; }
  async total(price) { return this.items.map(price).length; }
}
const open = async () => new Cart();
"""
USES = """\
it("adds", async () => {
  const cart = new Cart({ since: new Date(0), tags: new Set(["a"]) })
  cart["add"](...["tea"]).add([1, undefined]);
  await cart.total((item) => item.length);
  (await open()).add(cart);
});
"""
REQUIRED = {"cart.js": CART + "module.exports = { Cart, open };"}
REQUIRING = 'const { Cart, open } = require("../cart");\n'
RUNNERS = {
    "eslint . && mocha": REQUIRED | {"test/cart.js": REQUIRING + USES},
    "jest": REQUIRED | {"test/cart.test.js": REQUIRING + USES},
    "vitest run": {
        "cart.ts": CART + "export { Cart, open };\nexport interface Item {}",
        "test/cart.test.ts": 'import { it } from "vitest";\nimport { Cart, open, Item } from "../cart.js";\n'
        + USES.replace("(item) =>", "(item: Item) =>"),
    },
}


@pytest.mark.parametrize("script", RUNNERS)
def test_an_object_is_recorded_as_the_calls_that_made_it(tmp_path, script):
    change, _, head = checkouts(tmp_path, {"package.json": json.dumps({"scripts": {"test": script}})}, RUNNERS[script])
    test = next(path for path in change.paths if path.startswith("test/"))
    text = rewritten(RUNNERS[script][test], partial(Modules(ChangedModules(change, PROJECT)).imported_by, test))

    recording = head.run(RecordCalls("npm test", []), files={test: text.encode()})

    longest = max((Input(example.calls, "test", "").code for example in recording.examples), key=len)
    assert longest.replace("cart.", "").splitlines() == [
        'const result1 = new Cart({since: new Date("1970-01-01T00:00:00.000Z"), tags: new Set(["a"])})',
        'result1.add("tea")',
        "result1.add([1, undefined])",
        "await result1.total((item) => item.length)",
        "const result5 = await open()",
        "result5.add(result1)",
    ]


LIBRARY = {
    "package.json": json.dumps(
        {
            "name": "text",
            "version": "1.0.0",
            "type": "module",
            "exports": "./index.js",
            "scripts": {"test": "node --test"},
        }
    ),
    "README.md": '```js\nimport { shown } from "text";\nshown("ab");\n```\n',
    "helper.js": "export const helper = (text) => text.charAt(0).toUpperCase();\n",
    "index.js": """\
import { writeFileSync } from "node:fs";
export const initial = (text) => text.charAt(0).toUpperCase();
export async function later(list) {
  await new Promise((done) => setTimeout(done, 60_000 * (list.length - 2)));
  return list.reduce((a, b) => a + b, 0);
}
export function strict(text) { return text.trim(); }
/** @param {"up" | "down"} way @param {[number, number]} pair @param {{by?: string}} [options] */
export function typed(way, pair, options) { return way + pair[0] + (options?.by ?? "").trim(); }
export function loose(user) { return user?.name ?? ""; }
export function saved(text) { writeFileSync("saved.txt", text); return text.charAt(0).trim(); }
export function shown(text) { return text.length; }
export function noisy(text) { return text; }
/** @param {string[]} names */
export function untested(names) { return names.join(); }
/** @param {string} name */
export function View(name) { return name; }
""",
    "index.test.js": """\
import test from "node:test";
import * as text from "./index.js";
import { helper } from "./helper.js";
test("runs", async () => {
  text.initial("ab"), text.strict("ab"), text.typed("up", [1, 2], { by: "me" }), text.loose({ name: "Ann" });
  text.saved("ab"), text.noisy("ab"), helper("ab"), await text.later([1, 2]);
});
""",
}
EDITS = [
    ("text.charAt(0)", "text[0]"),
    ("a + b, 0)", "a + b)"),
    ("{ return text.trim(); }", '{ if (!text) throw new TypeError("empty"); return text.trim(); }'),
    ("way + pair[0]", '({ up: "up", down: "down" })[way].trim() + pair[0].toFixed()'),
    ('user?.name ?? ""', "user.name"),
    ("text.length", "text.match(/\\w/g).length"),
    ("{ return text; }", "{ console.log(text); return text; }"),
    ("{ return name; }", "{ return globalThis.renderer.show(name); }"),
    ("names.join()", "names.reduce((a, b) => `${a},${b}`)"),
]


def test_only_a_crash_or_output_that_a_user_can_meet_blocks(tmp_path):
    index = LIBRARY["index.js"]
    for old, new in EDITS:
        index = index.replace(old, new)
    change, base, head = checkouts(tmp_path, LIBRARY, {"index.js": index, "helper.js": ("text.charAt(0)", "text[0]")})

    result = Search(ChangedModules(change, PROJECT), base, head, "").result()

    errors = {each.subject: each for each in result.findings if each.rule in ("TypeError", "new-output")}
    assert {subject.rpartition(".")[2]: each.blocking for subject, each in errors.items()} == {
        **dict.fromkeys(("initial", "later", "shown", "noisy", "untested"), True),
        **dict.fromkeys(("strict", "loose", "helper", "View"), False),
    }
    later = errors["index.js.later"]
    assert (later.path, later.line) == ("index.js", 5)
    assert "for `await text.later([])`, where the base returned `0`" in later.message
    assert "Reduce of empty array" in head.shell(later.reproduce).stderr
    assert base.shell(later.reproduce).stdout == "0\n"
    assert not result.not_checked


SLUGS = {
    "package.json": LIBRARY["package.json"],
    "index.js": 'import { join } from "joiner";\nexport const slug = (text) => join(text.toLowerCase().split(" "));\n',
    "index.test.js": 'import test from "node:test";\nimport { slug } from "./index.js";\n'
    'test("runs", () => slug("A b"));\n',
}


@pytest.mark.parametrize(
    ("readme", "title", "backing"),
    [
        ('```js\nimport { slug } from "text";\nslug("A b"); // "a-b"\n```\n', "", "The documentation still shows"),
        ("", "refactor: simpler slugs", "The title promises"),
        ("", "Simpler slugs", None),
    ],
)
def test_another_value_blocks_only_if_something_backs_the_old_one(tmp_path, readme, title, backing):
    files = SLUGS | {
        "README.md": readme,
        "index.js": 'export const slug = (text) => text.toLowerCase().replace(" ", "-");',
    }
    change, base, head = checkouts(tmp_path, files, {"index.js": (".toLowerCase()", "")})
    change = replace(change, task=Task.from_text(title))

    [finding] = Search(ChangedModules(change, PROJECT), base, head, "").result().findings

    assert (finding.rule, finding.blocking) == ("changed-value", bool(backing))
    assert (backing or "add a criterion") in finding.message


CODEC = {
    "package.json": LIBRARY["package.json"],
    "index.js": """\
export const pack = (words) => words.map(encodeURIComponent).join(",");
export const unpack = (text) => text.split(",").map(decodeURIComponent);
export const fits = (words) => words.length <= 12;
""",
    "index.test.js": 'import test from "node:test";\nimport { pack, unpack, fits } from "./index.js";\n'
    'test("runs", () => void [pack(["a.b", "c"]), unpack("x,y"), fits(["a"])]);\n',
}


@pytest.mark.parametrize(
    ("edit", "blocking"),
    [
        (("map(encodeURIComponent)", "map(encodeURI)"), ["broken-round-trip"]),
        (("map(encodeURIComponent)", 'map((word) => encodeURIComponent(word).replaceAll("!", "%21"))'), []),
    ],
)
def test_another_encoding_blocks_only_if_it_breaks_a_round_trip(tmp_path, edit, blocking):
    change, base, head = checkouts(tmp_path, CODEC, {"index.js": edit})

    findings = Search(ChangedModules(change, PROJECT), base, head, "").result().findings

    assert findings
    assert [each.rule for each in findings if each.blocking] == blocking
    for each in (each for each in findings if each.blocking):
        assert each.subject == "index.js.pack"
        assert base.shell(each.reproduce).stdout != head.shell(each.reproduce).stdout


def test_a_number_in_the_change_is_tried_as_a_length(tmp_path):
    change, base, head = checkouts(tmp_path, CODEC, {"index.js": ("<= 12", "< 12")})

    [finding] = Search(ChangedModules(change, PROJECT), base, head, "").result().findings

    assert "is now `false`, where the base returned `true`" in finding.message


def test_an_update_of_a_dependency_alone_is_compared(tmp_path):
    def version(body):
        return {"joiner/index.js": f"exports.join = (words) => {body};", "joiner/package.json": '{"name": "joiner"}'}

    def locked(number):
        return {"package-lock.json": json.dumps({"packages": {"node_modules/joiner": {"version": number}}})}

    change, base, head = checkouts(tmp_path, SLUGS | locked("1.0.0"), locked("2.0.0"))
    base.folder, head.folder = tmp_path / "base", tmp_path / "head"
    write(base.folder / "node_modules", version('words.join("-")'))
    write(head.folder / "node_modules", version("`${words[0]}-${words[1].trim()}`"))

    project = replace(PROJECT, dependency_files=("package-lock.json",))
    findings = Search(ChangedModules(change, project), base, head, "").result().findings

    assert [each.subject for each in findings if each.rule == "TypeError"] == ["index.js.slug"]
