"""The program of each process that `own_followers` starts."""

import os
import signal
import sys
import threading


def _end_with_the_leader() -> None:
    os.read(sys.stdin.fileno(), 1)  # the pipe closes even if the leader is killed
    os._exit(1)


def main(file: str, device: str, devices: str, rank: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the leader's to handle

    from torch import distributed as dist

    from bcus_zoo.workflows.launch import Layout
    from bcus_zoo.workflows.meeting import READY
    from bcus_zoo.workflows.team import Team

    # Not before the imports: on Windows, loading a library waits for a read of the standard input.
    threading.Thread(target=_end_with_the_leader, daemon=True).start()
    store = dist.FileStore(file, -1)
    store.add(READY, 1)
    with Team(Layout(int(devices), rank=int(rank), local_rank=int(rank)), device) as team:
        team.meet(store)
        team.follow()


if __name__ == "__main__":
    main(*sys.argv[1:])
