"""What a kind of member tells the race: when it applies, what it costs and how it trains."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from zoo.training.bagging.members import Sides
from zoo.training.ensemble.context import Context, Trained
from zoo.training.trainer import Phase


class MemberKind(ABC):
    name: str
    departure: str = ""
    """For the card: how such members differ from the usual ones."""

    def untuned_share(self, context: Context) -> float:
        """Its share of the ensemble when there is no race."""
        return 0.0

    def applies(self, context: Context, risks: Mapping[str, float]) -> bool:
        """Whether to enter the race.

        `risks` has the out-of-bag risk of the kinds that have run, at first none, as a share of a constant's.
        """
        return True

    def affordable(self, context: Context) -> int:
        """The most members worth their cost. If the kind earns more, each counts for several in the mean."""
        return context.plan.members

    @abstractmethod
    def train(self, context: Context, sides: Sides, phase: Phase) -> Trained:
        """A member for each of `sides.folds`, and their training curve."""
