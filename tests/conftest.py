import faulthandler
import signal
import sys

import pytest
import scipy.linalg  # noqa: F401 (loads SciPy's BLAS, so that it can be limited)
from hypothesis import settings
from threadpoolctl import threadpool_limits

from bnnmc._core.base import kernels

# Tests run side by side, and BLAS threads that wait for a busy core make a test ten times slower.
threadpool_limits(1)
# A shell makes its background jobs ignore Ctrl-C, and the tests that send one would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def instruction_set(request):
    if request.param not in kernels.supported():
        pytest.skip(f"this processor has no {request.param}")
    before = kernels.in_use()
    kernels.use(request.param)
    yield request.param
    kernels.use(before)


@pytest.fixture
def no_hang():
    """Ends the process, with every thread's stack, if the test never returns."""
    faulthandler.dump_traceback_later(300, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()
