"""Jobs that workers run for test_pool.py."""

import os
import time
from pathlib import Path


def wait_for_file(payload, bench):
    path = Path(payload.decode())
    path.with_suffix(".started").write_text(str(os.getpid()))
    while not path.exists():
        time.sleep(0.005)
    return b""
