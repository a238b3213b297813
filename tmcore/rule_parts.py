"""The interfaces of an XCSF rule's three parts."""

from tmcore.components import Component, S


class Condition(Component[S]):
    """Decides which inputs a rule applies to."""


class Action(Component[S]):
    """Gives the action that a rule advocates."""


class Prediction(Component[S]):
    """Gives the value that a rule expects."""
