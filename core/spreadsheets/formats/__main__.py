"""Parses one file in a child process: bytes on stdin, a pickled Book or InputError on stdout."""

import gc
import os
import pickle
import sys
import zipfile

from zlib_ng import zlib_ng

from core.exceptions import InputError
from core.spreadsheets import limits
from core.spreadsheets.book import Book
from core.spreadsheets.formats import parse_file


def _cap_memory() -> None:
    if sys.platform == "linux":  # Windows has no such limit, and macOS does not enforce it
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or soft > limits.MAX_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (limits.MAX_MEMORY_BYTES, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold students' ids


def _parse_or_refuse(data: bytes) -> Book | InputError:
    try:
        return parse_file(data)
    except InputError as error:
        return error
    except MemoryError:
        return limits.make_cell_limit_error()
    except ImportError:
        raise  # a fault of the installation, not of the file
    except BaseException:  # on a malformed file a parser may raise anything, even a Rust panic
        return limits.make_damaged_file_error()


if __name__ == "__main__":
    _cap_memory()
    gc.disable()  # parsing makes millions of objects and no cycles
    # zlib-ng has zlib's interface, and inflates 200,000 responses in 0.14 s instead of 0.37 s.
    vars(zipfile).update(zlib=zlib_ng, crc32=zlib_ng.crc32)
    result = _parse_or_refuse(sys.stdin.buffer.read())
    pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
    sys.stdout.flush()
    os._exit(0)  # the parent would otherwise wait while every object is freed
