from pathlib import Path

BASE_DIR = Path(__file__).resolve().parents[1]
"""The parent of the packages and of `locale`, `static` and `templates`, in a wheel too."""
