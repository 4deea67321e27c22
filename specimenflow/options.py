"""The base of every typed block of settings."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from specimenflow.errors import UserError, suggest


class Options(BaseModel):
    """Settings that refuse unknown keys and name the nearest valid one."""

    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if given is None:  # a YAML section with nothing under it
            return {}
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise ValueError(f'"{key}" is not a setting. {suggest(str(key), known)}')
        return given

    @classmethod
    def parse(cls, given: Any, where: str) -> Self:
        """Check `given`, naming `where` it came from in any error."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            lines = []
            for fault in error.errors():
                place = ", ".join(filter(None, [where, ".".join(map(str, fault["loc"]))]))
                reason = fault["msg"].removeprefix("Value error, ")
                if fault["type"] not in ("value_error", "missing"):
                    reason += f", but it is {fault['input']!r}"
                lines.append(f"{place}: {reason}")
            raise UserError("\n".join(lines)) from None
