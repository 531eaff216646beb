import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """No test sees the user's compiled code, or leaves any there."""
    os.environ["SCULL_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
