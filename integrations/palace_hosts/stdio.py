"""Keeps standard input and output for a protocol. It imports nothing that could print."""

import os
import sys
from io import BufferedReader, BufferedWriter


def claim_stdio() -> tuple[BufferedReader, BufferedWriter]:
    """The process's input and output as bytes, which nothing else can reach from now on.

    Whatever else is printed, or written to descriptor 1 by a library or a child process, goes to
    standard error. Whatever else reads finds the end.
    """
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies
