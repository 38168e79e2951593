"""The steps that import or read a project's modules."""

SHOP = {
    "shop/__init__.py": "from shop.cart import Cart\n__all__ = ['Cart']\n",
    "shop/cart.py": "class Cart:\n    def add(self, item, *, count=1): pass\n    def _hidden(self): ...\n",
}


def test_imports_says_why_each_module_fails(project):
    modules = {
        "fine": "print('{not the evidence')",
        "needs": "\nimport absent_package",
        "settings": "import os; os.environ['ABSENT']",
        "exits": "import os; os._exit(7)",
    }
    project.write({f"src/{name}.py": text for name, text in modules.items()})
    found = project.observe("python.imports", {"modules": list(modules), "roots": ["src"]})["modules"]
    assert found["fine"] is None
    needs = [found["needs"][key] for key in ("missing_module", "path", "line", "needs_surroundings")]
    assert needs == ["absent_package", "src/needs.py", 2, False]
    assert (found["settings"]["exception"], found["settings"]["needs_surroundings"]) == ("KeyError", True)
    assert found["exits"]["message"] == "ended its process with exit code 7"


def test_the_modules_of_a_package_that_fails_to_import_fail_with_it(project):
    project.write({**SHOP, "shop/__init__.py": "import shop.cart, absent_package", "fine.py": ""})
    found = project.observe("python.package:import_installed", {"modules": ["fine", "shop", "shop.cart"]})["modules"]
    missing = {name: failure and failure["missing_module"] for name, failure in found.items()}
    assert missing == {"fine": None, "shop": "absent_package", "shop.cart": "absent_package"}


def test_api_lists_public_members_and_goes_on_after_a_module_that_exits(project):
    project.write({**SHOP, "exits.py": "import os; os._exit(1)", "docs/index.md": "Use `shop.Cart`."})
    request = {"modules": ["exits", "shop", "gone"], "roots": ["."], "with_docs": True}
    api = project.observe("python.api", request)
    assert (list(api["modules"]), api["absent"]) == (["shop"], ["gone"])
    assert "shop.Cart" in api["documented"]
    members = api["modules"]["shop"]["members"]
    kinds = {name: member["kind"] for name, member in members.items()}
    assert kinds == {"cart": "module", "Cart": "class", "Cart.add": "function"}
    assert (members["Cart.add"]["path"], members["Cart.add"]["line"]) == ("shop/cart.py", 2)
    assert members["Cart.add"]["parameters"][-1] == {"name": "count", "kind": "KEYWORD_ONLY", "optional": True}


def test_resolve_gives_the_first_missing_part_and_runs_the_preload_once(project):
    project.write(SHOP)
    names = ["shop.Cart.add", "shop.Basket.add", "gone.thing"]
    preload = "with open('preloads', 'a') as file: file.write('x')"
    assert project.observe("python.resolve", {"names": names, "roots": ["."]}, preload=preload) == {
        "found": ["shop.Cart.add"],
        "missing": {"shop.Basket.add": "shop.Basket", "gone.thing": "gone"},
    }
    assert (project.root / "preloads").read_text() == "x"


def test_references_are_imports_and_dotted_strings_but_not_labels(project):
    files = {
        "shop/views.py": "from . import cart\nHANDLER = 'shop.cart:add'\nlog = getLogger('shop.cart')\n",
        "setup.cfg": "[scripts]\nshop = shop.cart:main\n[mypy]\nmodules = shop.cart\n",
    }
    project.write(files)
    request = {"words": ["cart"], "files": dict.fromkeys(files, "shop")}
    assert [tuple(found.values()) for found in project.observe("python.references", request)["references"]] == [
        ("shop.cart", "shop/views.py", 1, "import"),
        ("shop.cart.add", "shop/views.py", 2, "string"),
        ("shop.cart.main", "setup.cfg", 2, "string"),
    ]


def test_doctests_run_in_docstrings_and_in_markdown(project):
    project.write(
        {
            "maths.py": 'def double(n):\n    """\n    >>> double(2)\n    5\n    """\n    return 2 * n\n',
            "README.md": "```python\n>>> from maths import double\n>>> double(3)\n6\n```\n",
            "broken.py": '"""\n>>> 1\n1\n"""\nraise ValueError("no")\n',
        }
    )
    request = {"files": {"maths.py": "maths", "README.md": None, "broken.py": "broken"}, "roots": ["."]}
    found = project.observe("python.doctests", request)
    assert [(it["path"], it["line"], it["passed"], it.get("got")) for it in found["examples"]] == [
        ("maths.py", 3, False, "4\n"),
        ("README.md", 2, True, None),
        ("README.md", 3, True, None),
    ]
    assert found["not_run"] == {"broken.py": "could not be loaded: ValueError('no')"}


def test_api_has_no_parameters_for_a_method_that_only_declares_types(project):
    project.write({"kinds.py": "class A:\n def declared(a): ...\n def hook(a): pass\n def dots(a): return a, ...\n"})
    members = project.observe("python.api", {"modules": ["kinds"], "roots": ["."]})["modules"]["kinds"]["members"]
    assert [name for name, member in members.items() if member["parameters"] is None] == ["A.declared"]


def test_a_folder_that_is_named_like_an_installed_package_is_loaded_by_its_path(project):
    project.write({"pytest/versions/a.py": "from pytest import fixture\n", "pytest/versions/b.py": "import absent\n"})
    request = {"modules": ["pytest.versions.a", "pytest.versions.b"], "roots": ["."]}
    found = project.observe("python.imports", request)["modules"]
    assert [failure and failure["missing_module"] for failure in found.values()] == [None, "absent"]
