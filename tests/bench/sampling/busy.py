"""As busy.c, with work whose stacks are deep and seldom the same twice."""

import ast
import os
import sys
import time
from pathlib import Path

import gpu

tree = ast.parse(Path(ast.__file__).read_text())
gpu.launch(0, None)
with open(sys.argv[1]) as requests, open(sys.argv[2], "w", buffering=1) as replies:
    print(os.getpid(), file=replies)
    for _ in requests:
        start_ns = time.thread_time_ns()
        for _ in range(5):
            ast.unparse(tree)
        print(1, time.thread_time_ns() - start_ns, 0, file=replies)
