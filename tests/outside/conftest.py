import pytest
import stack as stacks
from harness import FOLDER, MORNING, Panqian, Robot, Upstream, clock_at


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
def upstream():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture
def new_stack(moto_url, upstream):
    """A stack as a deployment leaves it. A call that its policies refuse fails the check."""
    stack = stacks.Stack(moto_url, upstream.url)
    with stack.gate:
        yield stack
    assert stack.denied == []


@pytest.fixture
def stack(new_stack, robot):
    """A stack with one user, who joined the evening before."""
    settings = ["--positions", "茅台,300750", "--channel", robot.channel]
    new_stack.cli.ok("user", "set", "me", *settings, **clock_at("2026-08-02T20:00:00+08:00"))
    return new_stack
