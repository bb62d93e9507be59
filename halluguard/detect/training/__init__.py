"""Fit and calibrate probes."""
