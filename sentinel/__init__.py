"""The wiring: settings, URLs, Celery, sign-in and the commands."""

import os

# Before NumPy loads: the work is spread over processes, and threaded BLAS can hang after a fork.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")
