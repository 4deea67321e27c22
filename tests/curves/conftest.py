import numpy as np
import pytest


@pytest.fixture
def write_bar():
    """Writes a simulated tensile export, of force and travel alone, for a 10 mm² by 50 mm bar."""

    def write(path, strength, points=200, preamble=""):
        travel = np.linspace(0, 5, points)
        force = 10 * strength * np.minimum(travel, 0.9 + 0.02 * travel)
        lines = [f"{s:.5f},{f:.4f}" for s, f in zip(travel, force, strict=True)]
        path.parent.mkdir(parents=True, exist_ok=True)
        text = preamble + "\n".join(["Extension,Load", "(mm),(N)", *lines, "5.01,0"])
        path.write_text(text, encoding="utf-8")
        return path

    return write
