from tests.fixtures.patch import *  # noqa: F403
