import sys

collect_ignore = ["test_dask.py"] if sys.platform == "win32" else []  # it imports Dask, and needs Linux
