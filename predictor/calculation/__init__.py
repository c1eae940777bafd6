"""From marks to forecasts and alerts, without Django. The pages and `xuejian predict` share it."""
