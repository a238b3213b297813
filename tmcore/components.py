"""The interfaces of a team's parts, learners aside (``tmcore.learner``)."""

import json
import typing
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from tmcore.arrays import Array, Bits, Floats, Rows, State
from tmcore.settings import Settings

S = TypeVar("S", bound=Settings)
Task = Literal["classification", "multilabel", "regression", "reinforcement"]


class Configurable(Generic[S]):
    """Has settings, whose class is the type argument: ``class Hog(Encoder[HogSettings])``."""

    settings_type: ClassVar[type[Settings]] = Settings

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for base in cls.__dict__.get("__orig_bases__", ()):
            for argument in typing.get_args(base):
                if isinstance(argument, type) and issubclass(argument, Settings):
                    cls.settings_type = argument


class Component(Configurable[S], ABC):
    """Built from keyword settings. What it learns goes in public attributes, which are saved."""

    def __init__(self, **settings: Any) -> None:
        self.settings = typing.cast(S, self.settings_type.parse(settings, type(self).__name__))

    def get_state(self) -> State:
        return {name: value for name, value in vars(self).items() if name != "settings" and name[0] != "_"}

    def set_state(self, state: State) -> None:
        """Take back what ``get_state`` gave; tuples return as lists.

        The state comes from a file. Extend this to raise ``ValueError`` on any that would mislead a kernel.
        """
        if reserved := [n for n in state if n == "settings" or n.startswith("_") or hasattr(type(self), n)]:
            raise ValueError(f"'{reserved[0]}' is not learned state")
        vars(self).update(state)


@dataclass(frozen=True)
class Feature:
    """What one output of an encoder says about the raw input, such as ``flipper_length_mm > 206``.

    For a missing cell only ``missing`` is true, so the opposite of ``>`` is not quite ``<=``. A date's
    value is its ISO text. ``contains`` looks for whole words, and ``has`` for characters anywhere.
    Letter case never matters.

    >>> print(Feature("mass", ">", 3800.0), Feature("text", "contains", "free"), sep="; ")
    mass > 3800; text contains "free"
    """

    subject: str
    test: Literal[">", ">=", "is", "contains", "has", "missing"] | None = None
    """None for a number that is passed on, or for a bit whose subject says it all."""
    value: float | str | None = None

    def __str__(self) -> str:
        if self.test is None:
            return self.subject
        if self.test == "missing":
            return f"{self.subject} is missing"
        if self.test in ("contains", "has"):
            return f"{self.subject} {self.test} {json.dumps(self.value, ensure_ascii=False)}"
        value = self.value if isinstance(self.value, str) else str(self.value).removesuffix(".0")
        return f"{self.subject} {self.test} {value}"


class Views(NamedTuple):
    """How to look at each picture of a chunk: mirror it, zoom and turn it about its centre, then shift it."""

    mirrored: Bits
    zoom: Floats
    """Above 1 enlarges."""
    angle: Floats
    """In degrees, anticlockwise."""
    down: Array
    """In whole pixels, at the size at which the picture is encoded."""
    right: Array


class Traits(NamedTuple):
    """What can be known of an encoder before it is built. See the attributes of ``Encoder``."""

    gives_bits: bool
    reads: str | None
    allows_missing: bool
    takes_views: bool


class Encoder(Component[S]):
    """Turns raw examples into the bits or numbers that a learner reads."""

    gives_bits: bool = True
    reads: str | None = None
    """The one kind of input that it takes, such as "images". Members of different kinds cannot join."""
    allows_missing: bool = False
    """Whether NaN in a numeric array means a missing value. Otherwise the team refuses it."""
    takes_views: bool = False
    """Whether it has ``transform_views``, without which a spec cannot augment its member."""

    @classmethod
    def traits(cls, choice: Mapping[str, Any]) -> Traits:
        """The four attributes above, for these checked settings. Override it where they depend on them."""
        return Traits(cls.gives_bits, cls.reads, cls.allows_missing, cls.takes_views)

    def follow(self, earlier: "Encoder[Any]") -> None:
        """Become the step of a chain that reads the output of ``earlier``. Neither is fitted yet.

        Raise ``ValueError``, with the reason, if that cannot work.
        """
        if self.reads:
            raise ValueError(f"it reads {self.reads}, so it must come first.")

    def fit(self, x: Rows, y: Array) -> None:
        """Learn from the training rows, and refuse with a ``DataError`` those that it cannot encode.

        ``y`` holds the user's labels; regression targets come as floats.
        """

    @abstractmethod
    def transform(self, x: Rows) -> Array:
        """Encode a chunk, each row on its own: ``(n, features)`` or ``(n, height, width, channels)``."""

    def transform_views(self, x: Rows, views: Views) -> Array:
        """``transform``, with each row first changed as ``views`` says."""
        raise NotImplementedError(f"{type(self).__name__} cannot augment its input")

    def features(self) -> Sequence[Feature] | None:
        """The outputs in row-major order, for explanations. With None they are numbered."""
        return None

    def picture(self, example: Rows) -> Array | None:
        """A batch of one example as bytes, (height, width, 1 or 3), if it is something to look at."""
        return None

    def heat_map(self, evidence: Floats) -> Floats | None:
        """Gather a number for each output onto the pixels of ``picture``, keeping the total."""
        return evidence.sum(axis=2) if evidence.ndim == 3 else None


class Normalizer(Component[S]):
    """Puts one member's class sums on a scale that it can share with other members."""

    rescales: ClassVar[bool] = True
    """Regression refuses a normalizer that rescales."""
    tasks: ClassVar[tuple[Task, ...]] = ("classification", "multilabel", "regression")
    """Multi-label decisions need one that keeps each sum's sign."""
    learns: ClassVar[bool] = False
    """If true, the team sets validation rows aside and calls ``calibrate`` with them, after ``fit``."""

    def fit(self, sums: Floats) -> None:
        """Learn from the member's sums on a sample of its training rows, shaped (rows, classes)."""

    def partial_fit(self, sums: Floats) -> None:
        """Learn from one more batch, whether or not ``fit`` was called."""
        self.fit(sums)

    def calibrate(self, sums: Floats, y: Array) -> None:
        """Learn from the member's sums on validation rows, and each row's class index."""

    @abstractmethod
    def transform(self, sums: Floats) -> Floats:
        """Map each row on its own."""


class Combiner(Component[S]):
    """Merges the members' normalised sums into the team's."""

    tasks: ClassVar[tuple[Task, ...]] = ("classification",)
    learns: ClassVar[bool] = False
    """If true, the team sets validation rows aside and calls ``fit`` with them."""

    def fit(self, sums: Floats, y: Array) -> None:
        """Learn from sums shaped (members, rows, classes), and each row's class index or targets."""

    @abstractmethod
    def combine(self, sums: Floats) -> Floats:
        """Map (members, rows, classes) to (rows, classes), each row on its own."""

    def contributions(self, sums: Floats) -> Floats:
        """Each member's part of the result, for explanations. Override this if it is a weighted sum."""
        return sums


@dataclass(frozen=True)
class Specialization:
    """A named encoder and learner, written as in a spec, which a member can start from."""

    description: str
    encoder: str | Mapping[str, Any]
    learner: str | Mapping[str, Any]
