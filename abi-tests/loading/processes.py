"""Usage: processes.py LIBRARY multiprocessing|reopening"""

import ctypes
import multiprocessing
import sys
import threading

SUCCESS, NOT_INITIALIZED = 0, 3
PER_THREAD_STREAM = ctypes.c_void_p(2)


def fill_and_read(hip: ctypes.CDLL, value: int) -> int:
    """Gives the first error, if there is one."""
    cell, read, size = ctypes.c_void_p(), ctypes.c_uint8(), ctypes.c_size_t(1)
    code: int = (
        hip.hipMalloc(ctypes.byref(cell), size)
        or hip.hipMemsetAsync(cell, value, size, PER_THREAD_STREAM)
        or hip.hipMemcpyDtoH(ctypes.byref(read), cell, size)
        or hip.hipFree(cell)
    )
    assert code != SUCCESS or read.value == value
    return code


def use_gpu(value: int) -> int:
    return fill_and_read(ctypes.CDLL(sys.argv[1]), value)


def codes_of_children(method: str) -> list[int]:
    with multiprocessing.get_context(method).Pool(2) as pool:
        return pool.map(use_gpu, [1, 2])


def start_children() -> None:
    hip = ctypes.CDLL(sys.argv[1])
    assert codes_of_children("fork") == [SUCCESS] * 2
    assert fill_and_read(hip, 3) == SUCCESS
    assert codes_of_children("fork") == [NOT_INITIALIZED] * 2
    assert codes_of_children("spawn") == [SUCCESS] * 2
    assert fill_and_read(hip, 4) == SUCCESS


def use_across_closing(value: int) -> None:
    """A thread that has used the library ends after it is closed."""
    hip, codes, meeting = ctypes.CDLL(sys.argv[1]), [], threading.Barrier(2)

    def work() -> None:
        codes.append(fill_and_read(hip, value))
        meeting.wait()
        meeting.wait()

    thread = threading.Thread(target=work)
    thread.start()
    meeting.wait()
    assert ctypes.CDLL(None).dlclose(ctypes.c_void_p(hip._handle)) == 0
    meeting.wait()
    thread.join()
    assert codes == [SUCCESS]


def reopen() -> None:
    for value in range(20):
        use_across_closing(value)


if __name__ == "__main__":
    {"multiprocessing": start_children, "reopening": reopen}[sys.argv[2]]()
