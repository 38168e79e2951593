"""`probes/NAME.yml`: one criterion a file. Those under `probes/retired/` are kept, but not replayed."""

from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from maker_checker.core.contract.model import Criterion, Kind
from maker_checker.core.learning.layout import PROBES, RETIRED_PROBES, label
from maker_checker.core.learning.probes import Probe
from maker_checker.core.learning.record import Record
from maker_checker.knowledge.documents import read_yaml, write_yaml
from maker_checker.knowledge.draft import BrokenFileError, Draft


def active_probes(draft: Draft) -> tuple[Criterion, ...]:
    return tuple(replace(probe, id=_id(path), path=path) for path, (probe, _) in _active(draft).items())


def active_paths(draft: Draft) -> list[str]:
    return [path for path in draft.paths(PROBES, (".yml", ".yaml")) if not path.startswith(f"{RETIRED_PROBES}/")]


def keep_probe(draft: Draft, probe: Probe, record: Record, why: str) -> None:
    path = f"{PROBES}/{probe.name}.yml"
    if draft.exists(path):
        return
    fields = {
        "description": why,
        probe.kind.value: probe.statement,
        "output": probe.output,
        "imports": list(probe.imports),
        "learned_from": record.url or label(record.change),
    }
    draft.write(path, write_yaml({key: value for key, value in fields.items() if value}))


def retire_obsolete(draft: Draft, record: Record) -> None:
    for path in active_paths(draft):
        if _id(path) in record.standing.obsolete_probes:
            _retire(draft, path, f"{label(record.change)} removed its target by agreement")


def retire_learned_from(draft: Draft, record: Record, probes: list[Probe]) -> None:
    """What a reverted pull request promised is promised no longer."""
    names = {probe.name for probe in probes}
    for path, (_, source) in _active(draft).items():
        if _id(path) in names and source == (record.url or label(record.change)):
            _retire(draft, path, f"{label(record.change)} was reverted")


def _retire(draft: Draft, path: str, why: str) -> None:
    if (text := draft.read(path)) is not None:
        draft.write(f"{RETIRED_PROBES}/{path.removeprefix(f'{PROBES}/')}", f"# Retired: {why}.\n{text}")
        draft.delete(path)


def _id(path: str) -> str:
    return str(PurePosixPath(path).relative_to(PROBES).with_suffix(""))


def _active(draft: Draft) -> dict[str, tuple[Criterion, str]]:
    return draft.load_all(active_paths(draft), _parse)


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[Criterion, str]:
    fields = read_yaml(text)
    kind = Kind.RUN if "run" in fields else Kind.TEST
    if not isinstance(fields.get(kind.value), str):
        raise BrokenFileError("a probe needs `test:` or `run:`")
    criterion = Criterion(
        "probe",
        kind,
        fields[kind.value],
        fields.get("description", ""),
        output=fields.get("output"),
        imports=tuple(fields.get("imports", ())),
    )
    return criterion, str(fields.get("learned_from", ""))
