"""Training runs and versioned models, shared by grading and forecasting."""
