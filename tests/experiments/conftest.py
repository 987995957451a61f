from tests.decisions.conftest import blend, grader, reactor, runs, untidy  # noqa: F401
