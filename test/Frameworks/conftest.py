"""--quick, the sample of these tests that scripts/test runs."""

import math
import zlib
from collections import defaultdict

SHARE_OF_CASES = 1 / 4


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run some cases of all but slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes ten seconds or a download; not for --quick")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("quick"):
        return
    cases = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("slow"):
            cases[item.path, item.originalname].append(item)
    chosen = set()
    for group in cases.values():
        # By a hash, since a stride could pick the same value of a parameter each time.
        group.sort(key=lambda item: zlib.crc32(item.name.encode()))
        chosen.update(group[: math.ceil(SHARE_OF_CASES * len(group))])
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = [item for item in items if item in chosen]
