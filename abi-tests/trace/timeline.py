"""A trace as its slices, checked against the rules under which Perfetto keeps them."""

import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any


@dataclass
class Slice:
    name: str
    # In nanoseconds. A call that never returned has no end.
    begin: int
    end: int | None
    size: int | None
    # Where its arrow comes from.
    cause: "Slice | None" = None


@dataclass
class Track:
    name: str
    process: int
    slices: list[Slice]

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.slices]


def slice_of(event: dict[str, Any]) -> Slice:
    begin = round(event["ts"] * 1000)
    end = begin + round(event["dur"] * 1000) if event["ph"] == "X" else None
    return Slice(event["name"], begin, end, event.get("args", {}).get("bytes"))


class Timeline:
    def __init__(self, path: Path) -> None:
        tracks: dict[tuple[int, int], Track] = {}
        sources: dict[int, Slice] = {}
        for event in json.loads(path.read_bytes())["traceEvents"]:
            key = event["pid"], event["tid"]
            if event["name"] == "thread_name":
                tracks.setdefault(key, Track(event["args"]["name"], event["pid"], []))
            if event["ph"] == "M":
                continue
            new = slice_of(event)
            tracks[key].slices.append(new)
            if event.get("flow_out"):
                assert isinstance(event["bind_id"], int), f"an arrow's id is no number: {event}"
                assert sources.setdefault(event["bind_id"], new) is new, f"two arrows have one id: {event}"
            if event.get("flow_in"):
                new.cause = sources[event["bind_id"]]
                assert new.cause.begin < new.begin, f"an arrow points back in time: {event}"
        for track in tracks.values():
            for earlier, later in pairwise(track.slices):
                assert earlier.end is not None and earlier.end <= later.begin, f"{earlier} overlaps {later}"
        self.streams = [track for track in tracks.values() if track.name.startswith("GPU ")]
        self.threads = [track for track in tracks.values() if not track.name.startswith("GPU ")]
