import psutil
import pytest

from sdpimage import _memory


@pytest.mark.parametrize(
    ("line", "limit", "used"),
    [
        ("0::/job/step", "job/memory.max", "anon"),
        ("4:memory:/job/step", "memory/job/memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, line, limit, used):
    (tmp_path / limit).parent.mkdir(parents=True)
    (tmp_path / limit).write_text("500000000\n")
    (tmp_path / limit).with_name("memory.stat").write_text(
        f"{used} 200000000\nfile 9\n"
    )
    (tmp_path / "self").write_text(f"3:cpu:/other\n{line}\n")
    monkeypatch.setattr(_memory, "_MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(_memory, "_CGROUPS", tmp_path)
    _memory.check_fits([290_000_000], 1, "Windows", "")
    with pytest.raises(MemoryError, match=r"0\.3 GB is free"):
        _memory.check_fits([310_000_000], 1, "Windows", "")


def test_swap_that_cannot_be_asked_for_counts_as_none(monkeypatch):
    def broken():
        raise RuntimeError("PdhAddEnglishCounterW failed")

    monkeypatch.setattr(psutil, "swap_memory", broken)
    with pytest.raises(MemoryError, match="is free"):
        _memory.check_fits([2**50], 1, "Windows", "")
