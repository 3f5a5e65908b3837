from tests.fixtures.graph import *  # noqa: F403
