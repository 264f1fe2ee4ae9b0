"""The JSON file of a run."""

import json
import os
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Key:
    row: str
    workload: str
    precision: str

    @property
    def key(self) -> tuple[str, str, str]:
        return self.row, self.workload, self.precision


@dataclass(frozen=True)
class Result(Key):
    ours_ms: float
    peer_ms: float
    floor_ms: float
    rival_ms: float | None = None  # left out of the file when there is none

    @property
    def ratio(self) -> float:
        return self.peer_ms / self.ours_ms

    @property
    def rival_ratio(self) -> float | None:
        return self.rival_ms and self.rival_ms / self.ours_ms


@dataclass(frozen=True)
class Failure(Key):
    error: str


@dataclass
class Record:
    backend: str
    device: str
    commit: str  # of the latest run
    commits: dict[str, str] = field(default_factory=dict)  # by row, since a run may update only some
    results: list[Result] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def add(self, outcome: Result | Failure) -> None:
        """In place of what the same case gave before."""
        self.results = [each for each in self.results if each.key != outcome.key]
        self.failures = [each for each in self.failures if each.key != outcome.key]
        self.commits[outcome.row] = self.commit
        if isinstance(outcome, Result):
            self.results.append(outcome)
        else:
            self.failures.append(outcome)

    def save(self, path: Path) -> None:
        """A line to a case, in a fixed order, for small diffs. The rename leaves a whole file if the run is killed."""
        members = []
        fields = asdict(self, dict_factory=lambda pairs: {name: value for name, value in pairs if value is not None})
        for name, value in fields.items():
            text = json.dumps(value, sort_keys=True)
            if isinstance(value, list) and value:
                text = "[\n  " + ",\n  ".join(sorted(map(json.dumps, value))) + "\n ]"
            members.append(f' "{name}": {text}')
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(path.name + ".partial")
        partial.write_text("{\n" + ",\n".join(members) + "\n}\n")
        partial.replace(path)


def load(path: Path) -> Record:
    data = json.loads(path.read_text())
    results, failures = [Result(**each) for each in data["results"]], [Failure(**each) for each in data["failures"]]
    return Record(data["backend"], data["device"], data["commit"], data["commits"], results, failures)


def resume(path: Path, fresh: Record) -> Record:
    """What `path` holds, to be updated, if that is a record from the same device. Else an empty record."""
    try:
        earlier = load(path)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        earlier = None
    if earlier and (earlier.backend, earlier.device) == (fresh.backend, fresh.device):
        earlier.commit = fresh.commit
        return earlier
    if earlier:
        print(f"{path} was measured on {earlier.device}, so this run replaces all of it")
    return Record(fresh.backend, fresh.device, fresh.commit)


def current_commit(root: Path = Path(__file__).parents[1]) -> str:
    """From SDCZ_COMMIT, since a copy of the tree may have no history or an older one; else from git."""
    if named := os.environ.get("SDCZ_COMMIT"):
        return named
    if (root / ".git").exists():
        try:
            return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root, text=True).strip()
        except (OSError, subprocess.CalledProcessError):
            pass
    return "unknown"
