"""Replays the recorded vendor calls."""

import json
import lzma
from collections import defaultdict
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.conformance.replay import PythonDriver, replay

GROUPS = sorted(path.name.removesuffix(".jsonl.xz") for path in Path(__file__).parent.glob("*.jsonl.xz"))


@cache
def scenarios(group):
    found = defaultdict(list)
    for line in lzma.decompress(Path(__file__).with_name(f"{group}.jsonl.xz").read_bytes()).splitlines():
        case = json.loads(line)
        found[case["name"].split("/")[1]].append(case)
    return found


@pytest.mark.parametrize(("group", "scenario"), [(group, name) for group in GROUPS for name in scenarios(group)])
def test_the_recording_is_matched(backend, group, scenario):
    driver = PythonDriver("cpu")
    driver.xp = SimpleNamespace(asarray=backend.put)
    driver.sdcz.set_backend(backend.space)
    problems = [f"{case['name']}: {found}" for case in scenarios(group)[scenario] if (found := replay(driver, case))]
    assert not problems, "\n".join(problems)
