"""Where drivers can take over a vehicle, and how they get from one such place to another."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Relief:
    """A relief point. Minutes that are None are those of the work rules."""

    place: str
    sign_on_minutes: float | None = None
    sign_off_minutes: float | None = None
    change_minutes: float | None = None


@dataclass(frozen=True)
class Ride:
    """The travel of a driver who is not driving."""

    origin: str
    destination: str
    minutes: float
