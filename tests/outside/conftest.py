import pytest
import stack as stacks
from harness import FOLDER, MORNING, Panqian, Robot, Server, clock_at, real_bars_upstream


@pytest.fixture
def robot():
    with Robot() as robot:
        yield robot


@pytest.fixture
def replay(tmp_path):
    """A local home on the real bars, on the morning of 2026-08-03."""
    return Panqian(PANQIAN_HOME=tmp_path / "home", PANQIAN_MARKET=FOLDER, PANQIAN_NOW=MORNING)


@pytest.fixture(scope="session")
def moto_url():
    with stacks.moto() as url:
        yield url


@pytest.fixture
def stack(moto_url, robot):
    """A stack with one user, who joined the evening before."""
    with Server(real_bars_upstream) as upstream:
        stack = stacks.Stack(moto_url, upstream.url)
        with stack.gate:
            settings = ["--positions", "茅台,300750", "--channel", robot.channel]
            stack.cli.ok("user", "set", "me", *settings, **clock_at("2026-08-02T20:00:00+08:00"))
            yield stack
    assert stack.denied == []
