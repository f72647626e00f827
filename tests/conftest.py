import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real reference files, which are not part of the repository."""
    folder = os.environ.get("TINYGRAD_EDU_DATA")
    if not folder:
        pytest.skip("set TINYGRAD_EDU_DATA to the folder of reference data")
    return Path(folder)
