import subprocess
import sys
from pathlib import Path

import pytest

from core.lazy_imports import import_lazily


def test_a_modules_imports_wait_until_their_first_use(tmp_path, monkeypatch):
    (tmp_path / "lazy_outer.py").write_text("from lazy_inner import VALUE")
    (tmp_path / "lazy_inner.py").write_text("VALUE = 7")
    monkeypatch.syspath_prepend(tmp_path)
    import_lazily("lazy_outer")
    assert "lazy_inner" not in sys.modules
    assert sys.modules["lazy_outer"].VALUE == 7
    assert sys.get_lazy_imports() == "normal"


def test_a_failed_import_restores_the_mode():
    with pytest.raises(ModuleNotFoundError):
        import_lazily("no_such_module")
    assert sys.get_lazy_imports() == "normal"


def test_scipy_gives_the_t_distribution_after_a_lazy_import():
    script = (
        "from core.lazy_imports import import_lazily; import_lazily('scipy.special'); "
        "from scipy.special import stdtr, stdtrit; print(stdtrit(1, 0.75), stdtr(1, 1))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2])
    assert list(map(float, output.split())) == pytest.approx([1, 0.75])
