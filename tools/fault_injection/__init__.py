"""The fault drill: it kills real processes during work, then checks the stored data."""
