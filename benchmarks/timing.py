"""Checks the sides of a contest, then times them in turn."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from statistics import median
from typing import cast

from benchmarks.contests import Absent, Algorithms, Contest, Side, WrongAnswer
from benchmarks.machines import Machine

LEAST_RUNS, MOST_RUNS = 7, 301
CALLS_PER_GRAPH = 20
OUT_OF_THE_RACE = 2.0  # times the best of the same library's algorithms
OURS, RIVAL, PEER = "ours", "rival", "peer"


@dataclass
class Entrant:
    team: str
    name: str
    side: Side
    calls: int = 1  # to a run
    times: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Timing:
    ours_ms: float
    peer_ms: float
    floor_ms: float
    note: str
    rival_ms: float | None = None


def check(machine: Machine, contest: Contest, side: Side) -> None:
    """Run a side on spoilt outputs and check it. This is also its warm-up."""
    for output in contest.outputs:
        machine.spoil(output)
    if side.restore:
        side.restore()
    side.run()
    side.check()


def enter(machine: Machine, contest: Contest, *, with_rival: bool = False) -> tuple[list[Entrant], list[str]]:
    """Our side, then each of the rival's and the peer's algorithms that works; and what was wrong with the others."""
    check(machine, contest, contest.ours)
    entrants, faults = [Entrant(OURS, OURS, contest.ours)], []
    teams: dict[str, Algorithms] = {RIVAL: contest.rivals if with_rival else {}, PEER: contest.peers}
    for team, algorithms in teams.items():
        for name, set_up in algorithms.items():
            try:
                side = set_up()
                check(machine, contest, side)
            except Absent as error:
                faults.append(str(error))
                break
            except Exception as error:
                faults.append(f"the {team}'s {name} is out: {error}")
            else:
                entrants.append(Entrant(team, name, side))
    if contest.peers and not _team(entrants, PEER):
        raise WrongAnswer("; ".join(faults))
    return entrants, faults


def measure(machine: Machine, contest: Contest, *, with_rival: bool = False) -> Timing:
    entrants, notes = enter(machine, contest, with_rival=with_rival)
    with _no_collection():
        _round(machine, contest, entrants)
        if graphs := _as_graphs(machine, contest, entrants):
            entrants = graphs
            notes.append("graphs")
        deadline = time.perf_counter() + machine.seconds_per_contest
        ours = entrants[0]
        while len(ours.times) < LEAST_RUNS or (len(ours.times) < MOST_RUNS and time.perf_counter() < deadline):
            entrants = [ours, *_contenders(_team(entrants, RIVAL)), *_contenders(_team(entrants, PEER))]
            _round(machine, contest, entrants)
    floor_ms = contest.floor_bytes / machine.bytes_per_ms
    peer_ms, peer = _fastest(entrants, PEER) or (floor_ms, "floor")
    if min(median(ours.times), peer_ms) <= 0:
        raise ArithmeticError("the analysis is too short to tell from the noise of a steady use")
    rival_ms, *rival = _fastest(entrants, RIVAL) or (None,)
    return Timing(median(ours.times), peer_ms, floor_ms, ", ".join([peer, *rival, *notes]), rival_ms)


def _team(entrants: list[Entrant], team: str) -> list[Entrant]:
    return [each for each in entrants if each.team == team]


def _fastest(entrants: list[Entrant], team: str) -> tuple[float, str] | None:
    return min(((median(each.times), each.name) for each in _team(entrants, team)), default=None)


def _round(machine: Machine, contest: Contest, entrants: list[Entrant]) -> None:
    for entrant in entrants:
        side = entrant.side
        if side.restore:
            side.restore()
        if contest.self_timed:
            elapsed = cast(float, side.run())
        elif contest.wall:
            elapsed = machine.wall_time(side.run)
        elif side.steady:
            elapsed = machine.time(side.run, with_host=True) - machine.time(side.steady, with_host=True)
        else:
            elapsed = machine.time(side.run)
        entrant.times.append(elapsed / entrant.calls)


def _contenders(peers: list[Entrant]) -> list[Entrant]:
    """One run settles a gap of many milliseconds; a smaller one may be noise, and takes three."""
    if not peers or not peers[0].times:
        return peers
    best = min(min(peer.times) for peer in peers)
    slack = 0.0 if len(peers[0].times) >= 3 else 20.0
    return [peer for peer in peers if min(peer.times) <= OUT_OF_THE_RACE * abs(best) + slack]


def _as_graphs(machine: Machine, contest: Contest, entrants: list[Entrant]) -> list[Entrant] | None:
    """The entrants as replayed graphs, if their calls are short and all can be captured."""
    on_host = contest.wall or contest.self_timed or contest.ours.steady
    if on_host or not contest.graphs or min(each.times[0] for each in entrants) >= machine.graph_below_ms:
        return None
    calls = 1 if any(each.side.restore for each in entrants) else CALLS_PER_GRAPH
    graphs = []
    for entrant in entrants:
        replay = machine.capture(entrant.side.run, calls)
        if replay is None:
            return None
        graphs.append(Entrant(entrant.team, entrant.name, replace(entrant.side, run=replay), calls))
        check(machine, contest, graphs[-1].side)
    return graphs


@contextmanager
def _no_collection() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
