"""Synthetic rows offered to an estimator's `fit`."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Synthetic:
    """Rows that a model may learn from. They never set its intervals or its domain.

    `X` has the columns of the real inputs. `pretrain` means learning from these rows first and
    from the real ones afterwards; `mix` means learning from both at once, with each synthetic row
    counting as `weight` real ones.
    """

    X: Any
    y: Any
    use: Literal["pretrain", "mix"] = "mix"
    weight: float = 1.0
