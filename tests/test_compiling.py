import os
import subprocess
import sys

HEADER = "from survsel.compiling import kernel\n"


def test_a_cached_kernel_follows_changes_to_the_kernels_that_it_imports(tmp_path):
    (tmp_path / "caller.py").write_text(
        HEADER + "from callee import inner\n@kernel\ndef outer(): return inner()\nprint(outer())"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for number in ("1", "22"):
        (tmp_path / "callee.py").write_text(HEADER + f"@kernel\ndef inner(): return {number}")
        printed = subprocess.check_output([sys.executable, tmp_path / "caller.py"], env=env, text=True)
        assert printed.strip() == number
    assert list((tmp_path / "cache").rglob("caller*.nbc"))
