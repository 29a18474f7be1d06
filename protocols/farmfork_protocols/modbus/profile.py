"""A profile: the register map of one model of controller or meter. The built-in ones are package data."""

import tomllib
from importlib.resources import files
from typing import Self

from pydantic import ConfigDict, Field, ValidationError, model_validator

from farmfork_protocols.base import Id, Message
from farmfork_protocols.errors import InputError, explain
from farmfork_protocols.modbus.registers import Register
from farmfork_protocols.quantities import QUANTITIES

SETPOINT = "setpoint_c"
MAX_PROFILE_CHARS = 32_768
MIN_POLL_S, MAX_POLL_S = 0.1, 3600

_BUILT_IN = files(__package__) / "profiles"


class Profile(Message):
    model_config = ConfigDict(extra="forbid")

    name: Id
    title: str = Field(default="", max_length=100)
    confirmed: bool = False  # on hardware, against the device's own display
    poll_s: float = Field(default=10, ge=MIN_POLL_S, le=MAX_POLL_S)
    timeout_s: float = Field(default=1, ge=0.01, le=5)
    # Set points live in EEPROM. At this rate a cell that is good for 100,000 writes lasts 11 years.
    writes_per_day: int = Field(default=24, ge=1, le=1000)
    registers: dict[str, Register] = Field(min_length=1)  # by quantity

    @model_validator(mode="after")
    def _names_quantities(self) -> Self:
        for quantity, register in self.registers.items():
            if quantity not in QUANTITIES:
                raise ValueError(f"{quantity[:40]!r} is not a quantity. Choose from: {', '.join(QUANTITIES)}")
            if register.write_range and quantity != SETPOINT:
                raise ValueError(f"only {SETPOINT} may have a `write_range`, not {quantity}")
        return self

    @property
    def setpoint_range_c(self) -> tuple[float, float] | None:
        """What the set point may be written to; None if it may not be written."""
        return self.registers[SETPOINT].write_range if SETPOINT in self.registers else None

    @property
    def caution(self) -> str:
        """To be shown wherever the profile is shown or added; empty once it is confirmed."""
        if self.confirmed:
            return ""
        return (
            f"Profile {self.name} is not confirmed on hardware. "
            "Compare `farmfork modbus read` with the device's own display before you rely on it."
        )


def parse_profile(text: str) -> Profile:
    if len(text) > MAX_PROFILE_CHARS:
        raise InputError(f"A Modbus profile may have at most {MAX_PROFILE_CHARS} characters.")
    try:
        return Profile.model_validate(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"The Modbus profile is not valid TOML: {error}") from error
    except ValidationError as error:
        raise InputError(f"In the Modbus profile, {explain(error)}") from error


def profile_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _BUILT_IN.iterdir())


def built_in_text(name: str) -> str:
    if name not in (names := profile_names()):
        raise InputError(f"There is no Modbus profile named {name[:80]!r}. Choose from: {', '.join(names)}.")
    return (_BUILT_IN / f"{name}.toml").read_text("utf-8")


def built_in(name: str) -> Profile:
    return parse_profile(built_in_text(name))
