import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def people():
    """Every input matters, and no category's name, value or rank equals its code."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 500),
            "monthly income": rng.integers(5, 90, 500) * 100.0,
            "region": rng.choice(["north", "east", "south"], 500),
            "branch": rng.choice([10, 20, 30], 500),
        }
    )
    merit = (
        (frame.age - 45) / 15
        + (frame["monthly income"] - 4500) / 2000
        + 2 * (frame.region == "east")
        - 2 * (frame.branch == 20)
    )
    return frame, (merit + rng.normal(0, 0.5, 500) > 0).astype(int).rename("repaid")
