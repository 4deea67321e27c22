"""The `curves` section of a contract."""

from specimenflow.options import Options


class CurveSettings(Options):
    """How test-machine exports become a study's rows."""

    axis: str = "strain"

    def models_whole_curve(self, target: str) -> bool:
        """Whether rows are points on curves, as opposed to one property for each specimen."""
        return target in ("stress", "force")
