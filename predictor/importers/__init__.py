"""Storing and undoing uploads of gradebooks, transcripts and the other inputs of credit rules."""

from predictor.importers import credit_inputs, gradebook, transcripts

__all__ = ["credit_inputs", "gradebook", "transcripts"]
