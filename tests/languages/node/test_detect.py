import json

import pytest

from maker_checker.languages.node import tsc
from maker_checker.languages.node.detect import detect
from maker_checker.languages.node.manifest import entries_of, packages_of, read_package
from maker_checker.languages.node.scripts import script_steps
from maker_checker.languages.node.uses import touched_packages
from maker_checker.languages.project import Folder, Project, listed_commands
from tests.support.repos import MemoryTree, memory_change

NPM_STUB = 'echo "Error: no test specified" && exit 1'
TYPESCRIPT = {"devDependencies": {"typescript": "5"}}
LOCKS_PNPM = """\
---
importers:
  .:
    packageManagerDependencies:
      '@pnpm/exe':
        specifier: ^11.0.0
        version: 11.0.0
      pnpm:
        specifier: ^11.0.0
        version: 11.2.1
"""


def as_text(files):
    return {name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()}


def folder(manifest, files=None):
    return Folder(MemoryTree(as_text({"package.json": manifest, **(files or {})})), ".")


@pytest.mark.parametrize(
    ("manifest", "files", "manager", "setup"),
    [
        ({}, {}, "npm", "npm install"),
        ({}, {"package-lock.json": ""}, "npm", "npm ci"),
        ({}, {"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8", "pnpm install --frozen-lockfile"),
        ({}, {"pnpm-lock.yaml": "lockfileVersion: '9.0'"}, "pnpm@9", "pnpm install --frozen-lockfile"),
        ({}, {"pnpm-workspace.yaml": "onlyBuiltDependencies: []"}, "pnpm@10", "pnpm install --no-frozen-lockfile"),
        ({}, {"yarn.lock": "# yarn lockfile v1"}, "yarn@1", "yarn install --frozen-lockfile"),
        ({}, {"yarn.lock": "__metadata:\n  version: 6\n"}, "yarn@3", "yarn install --immutable"),
        ({"packageManager": "yarn@4.5.0+sha512.ab"}, {"yarn.lock": ""}, "yarn@4.5.0", "yarn install --immutable"),
        ({"packageManager": "npm@10.0.0"}, {"yarn.lock": "", "package-lock.json": ""}, "npm@10.0.0", "npm ci"),
        ({"packageManager": "pnpm@file:../x; id"}, {}, "npm", "npm install"),
        ({}, {"bun.lock": "", "package-lock.json": ""}, "bun@1", "bun install --frozen-lockfile"),
        ({"scripts": {"test": "bun test"}}, {}, "bun@1", "bun install"),
        ({"engines": {"yarn": ">=4"}}, {}, "yarn@4", "yarn install --no-immutable"),
        ({"engines": {"yarn": ">=1", "npm": ">=8"}}, {}, "npm", "npm install"),
        ({"engines": {"pnpm": ">=10", "npm": "please-use-pnpm"}}, {}, "pnpm@9", "pnpm install --no-frozen-lockfile"),
        ({"devEngines": {"packageManager": [{"name": "bun"}, {"name": []}]}}, {}, "bun@1", "bun install"),
        ({"volta": {"yarn": "1.22.19"}}, {"yarn.lock": ""}, "yarn@1.22.19", "yarn install --frozen-lockfile"),
        ({}, {"pnpm-lock.yaml": "---\nlockfileVersion: '9.0'\n"}, "pnpm@11", "pnpm install --frozen-lockfile"),
        ({}, {"pnpm-lock.yaml": LOCKS_PNPM}, "pnpm@11.2.1", "pnpm install --frozen-lockfile"),
        ("{not json", {}, "npm", "npm install"),
        ({"scripts": [], "workspaces": 3, "exports": 1, "bin": [], "main": {}}, {}, "npm", "npm install"),
    ],
)
def test_the_package_manager_follows_the_manifest_and_then_the_lock_file(manifest, files, manager, setup):
    project = detect(folder(manifest, files))
    assert (project.package_manager, project.setups[0]) == (manager, setup)


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({}, None),
        ({"web/.nvmrc": "v22.11.0\r\n", ".nvmrc": "18"}, "22.11.0"),
        ({".nvmrc": "\ufeff# ours\nlts/Jod # since May\n"}, "22"),
        ({".nvmrc": "lts/*"}, ">=24"),
        ({".nvmrc": "system", ".node-version": "24.x\n"}, "24"),
        ({".tool-versions": "python 3.12.1\nnodejs 22.3.0\n"}, "22.3.0"),
        ({"mise.toml": '[tools]\nnode = "24"\n'}, "24"),
        ({"web/package.json": {"volta": {"node": "20.11.1"}}}, "20.11.1"),
        ({".nvmrc": "file:../x;id"}, None),
    ],
)
def test_the_nearest_pin_gives_the_version_of_node(files, version):
    assert detect(Folder(folder({}, files).tree, "web")).node == version


@pytest.mark.parametrize(
    ("manifest", "files", "tests", "has_tests"),
    [
        ({"scripts": {"test": "jest"}}, {}, "npm test", True),
        ({"scripts": {"test": "echo start && jest"}}, {}, "npm test", True),
        ({"scripts": {"test": NPM_STUB}}, {}, None, False),
        ({"scripts": {"test": "echo 'none yet'; exit 0"}}, {}, None, False),
        ({"scripts": {"test:unit": "vitest"}}, {"yarn.lock": ""}, "yarn run test:unit", True),
        ({"scripts": {"test": "node --test --watch"}}, {}, "npx --call 'node --test'", True),
        ({"scripts": {"test": "jest --watchAll"}}, {}, "npm test", True),
        ({"devDependencies": {"vitest": "3"}}, {"a.test.ts": ""}, "npx --no -- vitest run", True),
        ({"scripts": {"test": NPM_STUB}}, {"test/a.js": "import 'node:test'"}, "node --test", True),
        ({}, {"a.spec.js": "describe()"}, None, True),
        ({}, {"e2e/a.spec.js": "", "latest.js": ""}, None, False),
    ],
)
def test_the_test_command(manifest, files, tests, has_tests):
    project = detect(folder(manifest, files))
    assert (project.tests, project.has_tests) == (tests, has_tests)


@pytest.mark.parametrize(
    ("manifest", "files", "builds"),
    [
        ({"main": "dist/index.js"}, {}, True),
        ({"exports": {".": {"types": "./dist/a.d.ts", "default": "./a.js"}}}, {"a.js": ""}, True),
        ({"bin": "dist/cli.js", "name": "tool"}, {}, True),
        ({"main": "lib"}, {"lib/index.js": ""}, False),
        ({"main": "index.js"}, {"src/main.tsx": ""}, False),
        ({"private": True}, {"index.html": ""}, False),
        ({"scripts": {"build": "tsc", "test": "node --test dist/"}}, {}, True),
        ({"main": "dist/a.js", "scripts": {"build": "tsc", "prepare": "npm run build"}}, {}, False),
    ],
)
def test_it_is_built_only_if_something_points_to_the_result(manifest, files, builds):
    project = detect(folder({"scripts": {"build": "tsc"}} | manifest, files))
    assert project.setups[0] == ("npm install && npm run build" if builds else "npm install")


MEMBERS = {
    "packages/app/package.json": {
        "name": "app",
        "version": "1.0.0",
        "main": "dist/a.js",
        "scripts": {"build": "tsc", "test": "jest"},
        "dependencies": {"core": "*"},
    },
    "packages/core/package.json": {
        "name": "core",
        "version": "1.0.0",
        "main": "dist/a.js",
        "scripts": {"build": "tsc", "test": NPM_STUB},
    },
    "packages/app/test/fixture/package.json": {},
    "packages/old/package.json": {"scripts": {"test": "jest"}},
}
PATTERNS = ["packages/*", "!packages/old"]


def test_a_workspace_builds_its_members_in_order_and_tests_those_that_have_tests():
    project = detect(folder({"workspaces": PATTERNS}, MEMBERS))
    assert project.members == ("packages/app", "packages/core")
    assert project.setups[0] == "npm install && npm run build --workspace=packages/core --workspace=packages/app"
    assert project.tests == "npm run test --workspace=packages/app"
    assert "packages/core/package.json" in project.dependency_files


def test_pnpm_lists_its_members_in_a_file_of_its_own():
    project = detect(folder({}, MEMBERS | {"pnpm-workspace.yaml": f"packages: {PATTERNS}"}))
    assert project.tests == "pnpm --dir packages/app run test"


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("packages/core/src/a.ts", ["core"]),
        ("packages/core/src/a.test.ts", []),
        ("README.md", []),
        ("tsconfig.json", ["app", "core"]),
    ],
)
def test_only_packages_that_may_have_changed_are_packed(path, names):
    change = memory_change(as_text({"package.json": {"workspaces": PATTERNS}} | MEMBERS), {path: "new"})
    assert touched_packages(change, Project("node")) == names


@pytest.mark.parametrize(
    ("manifest", "files", "entries"),
    [
        ({"main": "a.js"}, {}, [("require", "", "a.js")]),
        ({"type": "module"}, {"index.js": ""}, [("import", "", "index.js")]),
        ({"main": "index.js"}, {}, []),
        (
            {"exports": {"import": "./a.mjs", "require": "./a.cjs"}},
            {},
            [("import", "", "a.mjs"), ("require", "", "a.cjs")],
        ),
        (
            {"exports": {"./b": {"browser": "./web.js", "default": "./b.mjs"}, "./*": "./*", "./c": "./c.css"}},
            {},
            [("import", "/b", "b.mjs")],
        ),
        ({"exports": "./src/index.ts"}, {}, []),
        ({"main": "src/main.js", "devDependencies": {"vite": "6"}}, {"index.html": ""}, []),
        ({"main": "main.js", "devDependencies": {"electron": "30"}}, {}, []),
    ],
)
def test_entry_points_are_those_that_node_can_load(manifest, files, entries):
    tree = folder(manifest, files)
    assert [(entry.way, entry.subpath, entry.file) for entry in entries_of(read_package(tree), tree)] == entries


@pytest.mark.parametrize(
    ("manifest", "files", "command"),
    [
        ({}, {"tsconfig.json": "{}"}, None),
        (TYPESCRIPT, {}, None),
        (TYPESCRIPT, {"tsconfig.json": "{}"}, "npx --no -- tsc --noEmit --project . --pretty false"),
        (
            TYPESCRIPT,
            {"tsconfig.json": '{\n"files": [], "references": [{"path": "app"}]}'},
            "npx --no -- tsc --build --force . --pretty false",
        ),
        (
            {"devDependencies": {"typescript": "5", "vue-tsc": "2"}},
            {"tsconfig.json": "{}", "pnpm-lock.yaml": ""},
            "pnpm exec vue-tsc --noEmit --project . --pretty false",
        ),
        (
            TYPESCRIPT | {"workspaces": ["a"]},
            {"tsconfig.json": "{}", "a/package.json": {}, "a/tsconfig.json": "{}"},
            "npx --no -- tsc --noEmit --project a --pretty false",
        ),
    ],
)
def test_the_type_check(manifest, files, command):
    tree = folder(manifest, files).tree
    check = tsc.type_check(tree, tree, Project("node"))
    assert (check and check.command) == command


def test_a_change_cannot_drop_the_type_check():
    base = folder(TYPESCRIPT, {"tsconfig.json": "{}"}).tree
    assert tsc.type_check(base, folder({}).tree, Project("node")) == tsc.type_check(base, base, Project("node"))


def test_the_scripts_of_npm_run_all_are_steps_of_their_own():
    scripts = {"test": "npm-run-all --silent lint unit", "lint": "eslint .", "unit": "mocha"}
    [package] = packages_of(Folder(MemoryTree({"package.json": json.dumps({"scripts": scripts})}), "."))

    assert listed_commands(script_steps("npm test", package))[1:] == ["npm run lint", "npm run unit"]
