"""Regenerate openapi.json, the part of GitHub's OpenAPI description that the fake serves.

Run `python -m fake_github.extract_description` after adding an operation to `fake_github.rest`. It needs npm.
"""

import json
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from fake_github.description import FILE
from fake_github.rest import OPERATIONS

PACKAGE = "@octokit/openapi@24.0.0"
_PROSE = {"description", "example", "examples", "title", "deprecated", "default"}


def download() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", PACKAGE], cwd=folder, check=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            file = archive.extractfile("package/generated/api.github.com.json")
            assert file is not None
            return dict(json.load(file))


def plain(node: Any, description: dict[str, Any]) -> Any:
    """A JSON Schema with references resolved and prose left out."""
    if isinstance(node, list):
        return [plain(item, description) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, kind, name = node["$ref"].split("/")
        return plain(description["components"][kind][name], description)
    kept = {key: value for key, value in node.items() if key not in _PROSE and not key.startswith("x-")}
    schema = {key: plain(value, description) for key, value in kept.items() if key != "properties"}
    if "properties" in kept:
        schema["properties"] = {name: plain(value, description) for name, value in kept["properties"].items()}
    if schema.pop("nullable", False) and "type" in schema:
        schema["type"] = [schema["type"], "null"]
    return schema


def extract(description: dict[str, Any]) -> dict[str, Any]:
    operations = {}
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            if operation.get("operationId") in OPERATIONS:
                body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
                operations[operation["operationId"]] = {
                    "method": method.upper(),
                    "path": path,
                    "parameters": plain(operation.get("parameters", []), description),
                    "body": plain(body.get("schema"), description),
                }
    return {"source": PACKAGE, "licence": "MIT, see openapi.LICENSE", "operations": operations}


if __name__ == "__main__":
    FILE.write_text(json.dumps(extract(download()), indent=1) + "\n")
