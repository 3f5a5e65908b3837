from tests.fixtures.opgen import *  # noqa: F403
