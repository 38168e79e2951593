"""Run our ruff on some files."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from ..context import Context, Json, StepError
from ..shell import run_program

MAX_DIAGNOSTICS = 5000


def observe(request: Json, context: Context) -> Json:
    report = Path(tempfile.mkdtemp(), "ruff.json")
    ruff = [str(context.tools / "bin/ruff"), "check", "--no-cache", "--no-fix", "--no-fix-only", "--force-exclude"]
    ruff += ["--exit-zero", "--output-format=json", f"--output-file={report}", *request["options"]]
    done = run_program([*ruff, "--", *(str(context.root / path) for path in request["paths"])], context.seconds_left)
    if done.exit_code:
        raise StepError(f"ruff exited with {done.exit_code}", done.output)
    found = json.loads(report.read_text(encoding="utf-8")) if report.exists() else []
    diagnostics = [
        {"path": path, "line": item["location"]["row"], "code": item["code"] or "syntax", "message": item["message"]}
        for item in found[:MAX_DIAGNOSTICS]
        if (path := context.locate(item["filename"]))
    ]
    return {"diagnostics": diagnostics}
