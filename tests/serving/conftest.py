import pytest

from support.echo_bundle import write_echo_bundle
from support.servers import ENGINES, running


@pytest.fixture(scope="session")
def servers(bundle, request):
    """Starts each engine on the built-in model when it is first asked for, and only once."""
    started = {}

    def get(engine):
        if engine not in started:
            context = running(engine, bundle.parent)
            started[engine] = context.__enter__()
            request.addfinalizer(lambda: context.__exit__(None, None, None))
        return started[engine]

    return get


@pytest.fixture(params=ENGINES)
def server(request, servers):
    return servers(request.param)


@pytest.fixture(scope="session")
def echo_bundle(tmp_path_factory):
    return write_echo_bundle(tmp_path_factory.mktemp("echo") / "1")
