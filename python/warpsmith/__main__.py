"""`python -m warpsmith` and the `warpsmith` script: both become the program."""

import os
import signal
import sys

from .errors import MachineError
from .program import environment, find_program


def main() -> None:
    try:
        program = find_program()
        # Python ignores this signal, and the program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execve(program, [str(program), *sys.argv[1:]], environment())
    except (MachineError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
