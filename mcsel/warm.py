"""A process that imports the libraries once for a run, and forks for each step.

Importing takes longer than most steps. A step that finds no such process works by itself.
"""

import atexit
import gc
import json
import logging
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from mcsel.environment import COMPUTING, STOP_SIGNALS, WARM_VARIABLE, heeded_signals

# In the order of the steps. Each runs as soon as it is asked for, and imports for itself whatever is still missing.
FIRST = ("mcsel.steps", "mcsel.simulation.planning")
LATER = (
    "mcsel.cluster.workers",
    "mcsel.simulation.tasks",
    "pandas",
    "xarray",
    "mcsel.analysis.summary",
    "mcsel.analysis.verdicts",
    "dask.array",
    "mcsel.report.drawing",
    "matplotlib.backends.backend_svg",
    "mcsel.report.pages",
    "mcsel.export",
    "plotly.offline",
)
READY = b"\n"


def start() -> None:
    """For the steps of this process's workflow. Forking after such imports is safe only on Linux."""
    if sys.platform != "linux":
        return
    place = tempfile.mkdtemp(prefix="mcsel-")  # No other user can enter it.
    atexit.register(shutil.rmtree, place, ignore_errors=True)
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:  # The path may be too long for a socket.
        listener.bind(f"{place}/steps")
        listener.listen()
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        server = subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], env=os.environ | COMPUTING
        )
        atexit.register(server.kill)
        os.environ[WARM_VARIABLE] = listener.getsockname()


def hand_over(arguments: list[str]) -> int | None:
    """The exit status of the command in a warm process, or None if there is none."""
    if WARM_VARIABLE not in os.environ:
        return None
    with socket.socket(socket.AF_UNIX) as line:
        try:
            line.connect(os.environ[WARM_VARIABLE])
        except OSError:
            return None
        with suppress(ConnectionError):
            if line.recv(1) == READY:
                line.sendall(json.dumps(arguments).encode() + b"\n")
                # Hanging up tells the step to stop. It may have jobs to cancel, so it is still waited for.
                for number in heeded_signals():
                    signal.signal(number, lambda *_: line.shutdown(socket.SHUT_WR))
                if status := line.recv(1):
                    return status[0]
    sys.exit("Error: the step died. If no cause is shown above, it was killed, as happens when memory runs out.")


def _forked_for_caller(listener: socket.socket) -> socket.socket:
    """Returns in a new process for each caller. This one ends when the workflow does, which closes its input."""
    # With no writable home, matplotlib warns, and makes a temporary folder that it removes at exit. All steps share it.
    tempfile.tempdir = place = str(Path(listener.getsockname()).parent)
    logging.getLogger("matplotlib").addHandler(logging.NullHandler())
    for module in FIRST:
        import_module(module)
    later = list(LATER)
    while True:
        ready, _, _ = select.select([sys.stdin, listener], [], [], 0 if later else None)
        if sys.stdin in ready:
            shutil.rmtree(place, ignore_errors=True)
            os._exit(0)
        if not ready:
            import_module(later.pop(0))
            continue
        line = listener.accept()[0]
        if not os.fork():
            tempfile.tempdir = None
            atexit.unregister(shutil.rmtree)
            return line
        line.close()
        os.waitpid(-1, os.WNOHANG)  # Reaps an earlier step.


def _stop_on_hang_up(line: int) -> None:
    with suppress(OSError):
        os.read(line, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _answer(line: int) -> None:
    from mcsel.cli import main

    os.write(line, READY)
    with open(line, "rb", closefd=False) as requests:
        request = requests.readline()
    if request:
        threading.Thread(target=_stop_on_hang_up, args=(line,), daemon=True).start()
        status = 0
        try:
            main(json.loads(request))
        except SystemExit as ending:
            if isinstance(ending.code, str):
                print(ending.code, file=sys.stderr, flush=True)
            status = 1 if isinstance(ending.code, str) else ending.code or 0
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)  # The caller is about to hang up.
        os.write(line, bytes([status]))


def _serve(descriptor: int) -> None:
    os.environ.pop(WARM_VARIABLE, None)
    for number in heeded_signals():
        signal.signal(number, signal.SIG_DFL)
    gc.disable()  # Imports make many objects and no garbage.
    with socket.socket(fileno=descriptor) as listener:
        # As a bare descriptor, the line stays open until this process has ended, and has printed any traceback.
        line = _forked_for_caller(listener).detach()
    gc.freeze()
    gc.enable()
    with suppress(ConnectionError):  # The caller has gone.
        _answer(line)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
