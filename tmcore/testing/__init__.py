"""Contract checks for every kind of component: the same for the built-in ones and for yours.

Each check is one pytest case::

    @pytest.mark.parametrize("check", checks("encoders", "above-mean"), ids=str)
    def test_contract(check):
        check()
"""

from tmcore.testing.comparing import ContractError
from tmcore.testing.suite import Check, checks, verify

__all__ = ["Check", "ContractError", "checks", "verify"]
