"""Gradebooks, and the forecasts, alerts and cases that follow from them."""
