"""rocBLAS. Its test program takes minutes to read all its cases, so it is given files with a few."""

import mmap
import struct
from collections.abc import Sequence
from pathlib import Path

from .client import Case, ClientError, Sample
from .gtest import GoogleTestClient, only
from .sampling import draw

PROGRAM = "/usr/libexec/rocm/librocblas4-tests/rocblas-test"
DATA = "usr/share/librocblas4-tests/data/rocblas_gtest.data"
HEADER_BYTES = 592
# Of `struct Arguments`: function, category, six strides, M, N, K, four leading dimensions, two increments, batch count.
RECORD = struct.Struct("<64s 64x 64s 96x 6q 8x 3q 16x 4q 2q q 136x")
RECORDS_IN_A_FILE = 100
CATEGORIES = (b"quick", b"pre_checkin", b"nightly")
MOST_OPERATIONS = 2**24
MOST_ELEMENTS = 2**20


def is_small(numbers: Sequence[int]) -> bool:
    strides, (m, n, k), steps, batches = numbers[:6], numbers[6:9], numbers[9:15], max(numbers[15], 1)
    elements = max(max(*steps, -min(steps), 1) * max(m, n, k), *strides) * batches
    return elements <= MOST_ELEMENTS and max(m, 1) * max(n, 1) * max(k, 1) * batches <= MOST_OPERATIONS


class RocBlas(GoogleTestClient):
    def sample(self, seed: int, size: int, folder: Path) -> Sample:
        with (self.root / DATA).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if (len(data) - HEADER_BYTES) % RECORD.size:
                raise ClientError(f"/{DATA} does not have the layout of rocBLAS 6.4")
            offsets = range(HEADER_BYTES, len(data), RECORD.size)
            function_at: dict[int, str] = {}
            for offset in offsets:
                function, category, *numbers = RECORD.unpack_from(data, offset)
                if category.rstrip(b"\0") in CATEGORIES and is_small(numbers):
                    function_at[offset] = function.rstrip(b"\0").decode()

            # A record for another GPU or another build gives no case, so more are drawn than are needed.
            drawn = draw(list(function_at), function_at.__getitem__, seed, 2 * size + RECORDS_IN_A_FILE)
            cases: list[Case] = []
            for first in range(0, len(drawn) - RECORDS_IN_A_FILE + 1, RECORDS_IN_A_FILE):
                part = folder / f"records-{first}.data"
                records = [data[offset : offset + RECORD.size] for offset in drawn[first : first + RECORDS_IN_A_FILE]]
                part.write_bytes(data[:HEADER_BYTES] + b"".join(records))
                names = self.list_tests([PROGRAM, "--data", str(part)])
                cases += [Case(part.name, name) for name in names if "known_bug" not in name]
                if len(cases) >= size:
                    break
        return Sample(len(offsets), len(function_at), cases[:size])

    def command(self, program: str, names: Sequence[str], seed: int, folder: Path) -> list[str]:
        # It would otherwise hide passes, and go on after a signal.
        settings = ["GTEST_LISTENER=PASS_LINE_IN_LOG", "ROCBLAS_TEST_NO_SIGACTION=1"]
        return ["env", *settings, PROGRAM, "--data", str(folder / program), only(names)]
