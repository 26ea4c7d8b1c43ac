"""A fast software GPU that draws the same bytes on every machine.

Call `nagapipe.enable()` before importing anything that draws with OpenGL or Vulkan.
"""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Literal

__all__ = ["Error", "enable"]

_COMMAND = Path(__file__).resolve().parent / "bin" / "nagapipe"


class Error(RuntimeError):
    """nagapipe cannot be enabled. The message says why."""


def enable(
    *,
    vector_width: Literal[128, 256, 512, "native"] | None = None,
    registers: Literal[1, 2, 4, "auto"] | None = None,
    threads: int | None = None,
    cpu: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    perf_map: bool | None = None,
) -> None:
    """Makes nagapipe the only GPU of this process and of those that it starts, as `nagapipe env` does for a shell.

    No setting changes a picture. One that is left out comes from its `NAGAPIPE_*` variable, or has its default.

    Args:
        vector_width: The bits in a vector, or "native" for the widest that the CPU has.
        registers: The registers for each value of a shader.
        threads: The threads that draw. By default, one for each core that the process may use.
        cpu: "native", or an x86-64 level such as "x86-64-v3".
        cache: The folder for compiled code, or "off".
        timeout: The seconds that one shader invocation may run, or 0 for no limit.
        perf_map: Whether to name generated functions for `perf`.

    Raises:
        Error: OpenGL or Vulkan has started already, a setting makes no sense, or the Vulkan loader is missing.
            A call that would change nothing is never too late.
    """
    settings = {
        "vector-width": vector_width,
        "registers": registers,
        "threads": threads,
        "cpu": cpu,
        "cache": None if cache is None else os.fspath(cache),
        "timeout": timeout,
        "perf-map": None if perf_map is None else int(perf_map),
    }
    flags = [f"--{name}={value}" for name, value in settings.items() if value is not None]
    command = [str(_COMMAND), "env", "--format=json", "--running", *flags]
    done = subprocess.run(command, input=Path("/proc/self/maps").read_bytes(), capture_output=True, check=False)
    if done.returncode != 0:
        raise Error(done.stderr.decode(errors="replace").partition("\n")[0].replace("error: ", "", 1))
    for name, value in json.loads(done.stdout).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
