"""The parts of `CurveRegressor`."""
