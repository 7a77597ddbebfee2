import pytest


@pytest.fixture(scope="session", autouse=True)
def triton_cache(tmp_path_factory):
    """The tests share their compiles with each other, and not with the user."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton_cache")))
        patch.setenv("TRITON_DEFAULT_FP_FUSION", "1")  # Triton 3.9 warns if this is unset
        yield
