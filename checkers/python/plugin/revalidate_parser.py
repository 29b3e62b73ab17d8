"""Says whether Python compiles each file that it is sent: a line of JSON in, "yes" or "no" out."""

from __future__ import annotations

import binascii
import os
import sys
import warnings


def serve() -> None:
    warnings.simplefilter("error")  # as the project may have it
    for line in sys.stdin.buffer:
        data = line.split(b'"data":"')[1].partition(b'"')[0]  # importing json would double the cost of this process
        try:
            compile(binascii.a2b_base64(data), "module", "exec", dont_inherit=True)
            answer = b"revalidate: yes\n"
        except (SyntaxError, ValueError, RecursionError, Warning):
            answer = b"revalidate: no\n"
        os.write(1, answer)
    os._exit(0)


# It serves on import, so that pytest can start it as a plugin under the interpreter of the tests.
serve()
