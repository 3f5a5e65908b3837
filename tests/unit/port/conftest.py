from tests.fixtures.port import *  # noqa: F403
