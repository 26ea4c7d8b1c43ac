"""The `nagapipe` command, which is also `python -m nagapipe`."""

import os
import signal
import sys
from typing import NoReturn

from . import _COMMAND


def main() -> NoReturn:
    # Python ignores these, and the programs that `nagapipe run` starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(_COMMAND, ["nagapipe", *sys.argv[1:]])


if __name__ == "__main__":
    main()
