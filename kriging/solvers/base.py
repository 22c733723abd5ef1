"""The one interface of all solvers."""

from abc import ABC, abstractmethod

from ..kernels.description import Description
from .samples import Samples
from .targets import Request


class Solver(ABC):
    """Prepares nothing until a result needs it."""

    method: str  # for the summary

    def __init__(self, description: Description, samples: Samples, threads: int | None) -> None:
        self.description, self.samples, self.threads = description, samples, threads
        self.alterations: set[str] = set()  # notes on what the predictions so far have needed

    @abstractmethod
    def predict(self, request: Request) -> None:
        """Fills the request's means and variances."""

    @property
    @abstractmethod
    def caution(self) -> str:
        """What the user should know of the system's conditioning, if anything."""
