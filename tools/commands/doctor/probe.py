"""Opens the first of the HIP libraries named, in a process of its own since a broken ROCm may crash.

Its last line is the library's version and name. It prints nothing when there is no such library.
"""

import sys
from collections.abc import Sequence
from ctypes import byref, c_int

from redwarp.tools.cuda import DriverError, Hip

HOST_NATIVE_ATOMIC_SUPPORTED = 15


def _describe(hip: Hip, name: str) -> None:
    version, has_atomics, device = c_int(), c_int(), 0
    hip.status("RuntimeGetVersion", byref(version))
    while hasattr(hip.library, "hipDeviceGetAttribute") and not hip.status(
        "DeviceGetAttribute", byref(has_atomics), HOST_NATIVE_ATOMIC_SUPPORTED, device
    ):
        device += 1
        if not has_atomics.value:
            print("no atomics")
    print(version.value, name)


def main(names: Sequence[str]) -> None:
    for name in names:
        try:
            return _describe(Hip(name), name)
        except DriverError as error:
            if "/" in name or not str(error).startswith(f"{name}: cannot open"):
                sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
