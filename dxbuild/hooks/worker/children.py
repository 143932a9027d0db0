"""Make the programs that a worker starts end with it, whether it is killed, crashes or loses its parent."""

import os
import subprocess
import sys
from functools import cache

if sys.platform == "win32":
    import ctypes

    _EXTENDED_LIMITS = 9
    _KILL_ON_JOB_CLOSE = 0x2000

    @cache
    def end_with_this_process() -> object:
        """Join a job object. Children join it too, and Windows ends them when its only handle closes."""
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, on 64 bits
        limits[4] = _KILL_ON_JOB_CLOSE
        kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(kernel.GetCurrentProcess()))
        return job

else:

    @cache
    def end_with_this_process() -> object:
        """Leave a shell waiting on a pipe from this process. When that closes, it ends our process group."""
        if os.getpgrp() != os.getpid():
            return None  # the group is not ours alone
        return subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -9 -{os.getpid()}"],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
