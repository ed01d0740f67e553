"""For tests whose failure would be a crash or a deadlock."""

import faulthandler
import functools
import multiprocessing
import sys

# Far more than any test needs, even under a sanitizer.
DEADLOCK_SECONDS = 180


def isolated(test):
    """Runs the test in a forked process, which has its fixtures."""

    def child(*arguments, **keywords):
        faulthandler.dump_traceback_later(DEADLOCK_SECONDS, exit=True, file=sys.__stderr__)
        test(*arguments, **keywords)

    @functools.wraps(test)
    def parent(*arguments, **keywords):
        fork = multiprocessing.get_context("fork")
        process = fork.Process(target=child, args=arguments, kwargs=keywords)
        process.start()
        process.join()
        assert process.exitcode == 0, "the test's process failed: see its stderr"

    return parent
