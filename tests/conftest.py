import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets; docs/datasets.md says where each is published."""
    folder = os.environ.get("WIDEMARGIN_DATA")
    if not folder:
        pytest.skip("set WIDEMARGIN_DATA to the folder of public data sets")
    return Path(folder)
