"""Making calls, with the objects that their arguments name."""

import ctypes
import mmap
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import valid
from arguments import BUFFER_BYTES, Arguments, Buffer, Encoder, Value, c_type
from exports import Export
from recipes import RECIPES, STALE

MOST_GUESSES = 200
# They are made from a graph, which must have its nodes by then.
MADE_LAST = ("executable", "clone")


class Unavailable(Exception):
    """This ABI, or this ROCr, has no such object."""


class Library:
    def __init__(self, path: str, exports: dict[str, Export]) -> None:
        self.exports, self.loaded = exports, ctypes.CDLL(path)
        # The arguments with which each kind was last made, or None if it cannot be.
        self.makings: dict[str, Arguments | None] = {}
        self.image, self.texture_image = (
            ctypes.create_string_buffer(Path(name).read_bytes()) for name in ("module.bundle", "texture-module.bundle")
        )

    def can_make(self, value: Value) -> bool:
        """As far as has been tried."""
        return not isinstance(value, str) or self.makings.get(value, {}) is not None

    def function(self, symbol: str) -> Callable[..., int]:
        function = getattr(self.loaded, symbol)
        result = self.exports[symbol].declaration.type
        function.restype = c_type(result) if result.size else None
        return cast(Callable[..., int], function)

    def call(self, symbol: str, *words: object) -> int:
        """With arguments that are integers, or ready for C."""
        encoded = (ctypes.c_uint64(word) if isinstance(word, int) else word for word in words)
        return self.function(symbol)(*encoded)

    def end_capture(self, stream: int) -> None:
        graph = ctypes.c_uint64()
        if self.call("hipStreamEndCapture", stream, ctypes.byref(graph)) == 0:
            self.call("hipGraphDestroy", graph)


@dataclass
class Outcome:
    succeeded: bool
    result: int
    encoder: Encoder


class World(ExitStack):
    """Has one object of each kind that is asked for, and destroys them at its end."""

    def __init__(self, library: Library) -> None:
        super().__init__()
        self.library = library
        self.objects: dict[str, int] = {}
        self.kept: list[object] = []

    def call(self, export: Export, arguments: Arguments) -> Outcome:
        # Stale objects come last, so that no live one takes their address.
        kinds = [value for value in arguments.values() if isinstance(value, str)]
        for kind in sorted(kinds, key=lambda kind: (kind.startswith(STALE), kind in MADE_LAST)):
            self.find(kind)
        encoder = Encoder(arguments, self.find)
        self.kept.append(encoder)
        result = self.library.function(export.symbol)(*encoder.parameters(export))
        return Outcome(not export.returns_code or result == 0, result, encoder)

    def find(self, kind: str) -> int:
        if kind not in self.objects:
            self.objects[kind] = self.make(kind)
        return self.objects[kind]

    def make(self, kind: str) -> int:
        if kind.startswith(STALE):
            with World(self.library) as past:
                self.kept.append(past)
                return past.find(kind.removeprefix(STALE))
        if kind not in RECIPES:
            return self.make_on_host(kind)
        recipe, makings = RECIPES[kind], self.library.makings
        export, known = self.library.exports.get(recipe.function), makings.get(kind, {})
        if export and known is not None:
            for arguments in islice(chain([known] * bool(known), valid.candidates(export, recipe.fixed)), MOST_GUESSES):
                if (outcome := self.try_call(export, arguments)) and outcome.succeeded:
                    makings[kind] = arguments
                    made = object_of(outcome, recipe.result or export.parameters[0].name)
                    for destroyer in reversed(recipe.destroyers):
                        self.callback(self.destroy, destroyer, made)
                    return made
        makings.setdefault(kind, None)
        raise Unavailable(kind)

    def try_call(self, export: Export, arguments: Arguments) -> Outcome | None:
        try:
            return self.call(export, arguments)
        except Unavailable:
            return None

    def make_on_host(self, kind: str) -> int:
        makers: dict[str, Callable[[], Any]] = {
            "pageable": lambda: ctypes.create_string_buffer(BUFFER_BYTES),
            "pages": lambda: ctypes.c_char.from_buffer(mmap.mmap(-1, BUFFER_BYTES, mmap.MAP_PRIVATE)),
            "image": lambda: self.library.image,
            "texture_image": lambda: self.library.texture_image,
            "kernel_arguments": self.kernel_arguments,
            "bus_id": self.bus_id,
        }
        if kind == "callback":
            return ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p).value or 0
        self.kept.append(made := makers[kind]())
        return ctypes.addressof(made)

    def kernel_arguments(self) -> ctypes.Array[ctypes.c_void_p]:
        """For `ramp` of fixtures/module.hip."""
        self.kept.append(output := ctypes.c_uint64(self.find("device")))
        return (ctypes.c_void_p * 3)(self.find("pageable"), ctypes.addressof(output), self.find("pageable"))

    def bus_id(self) -> ctypes.Array[ctypes.c_char]:
        text = ctypes.create_string_buffer(64)
        self.library.call("hipDeviceGetPCIBusId", text, 64, 0)
        return text

    def destroy(self, destroyer: str, made: int) -> None:
        """It may have been destroyed already, and that must do no harm either."""
        match destroyer:
            case "close":
                os.close(made)
            case "hipStreamEndCapture":
                self.library.end_capture(made)
            case "hiprtcDestroyProgram":
                self.library.call(destroyer, ctypes.byref(ctypes.c_uint64(made)))
            case "hipMemAddressFree" | "hipMemUnmap":
                self.library.call(destroyer, made, valid.PAGES)
            case "hipUserObjectRelease":
                self.library.call(destroyer, made, 1)
            case _:
                self.library.call(destroyer, made)

    def run_graph(self) -> None:
        """A bad argument that a graph has taken does its harm only now."""
        if self.objects.keys() & {"graph", "executable"}:
            self.try_call(self.library.exports["hipGraphLaunch"], {"executable": "executable", "stream": "stream"})


def object_of(outcome: Outcome, place: str) -> int:
    if place == "returned":
        return outcome.result
    value = outcome.encoder.arguments[place]
    if not isinstance(value, Buffer):
        return outcome.encoder.find(value) if isinstance(value, str) else int(value)
    buffer = outcome.encoder.buffers[place]
    return ctypes.addressof(buffer) if place == "shadow" else int.from_bytes(buffer.raw[:8], "little")
