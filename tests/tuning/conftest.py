from tests.cli.conftest import tmcore_command  # noqa: F401
