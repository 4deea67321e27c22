"""Stress and strain, toe correction, resampling and mechanical properties."""
