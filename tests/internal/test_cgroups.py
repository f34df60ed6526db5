import pytest

from pvedge._internal.parallel import quotas

V1 = "4:memory:/other\n3:cpu,cpuacct:{}\n0::/\n"


def v1(group, quota):
    return {f"cpu/{group}cpu.cfs_quota_us": f"{quota}\n", f"cpu/{group}cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/\n", {"cpu.max": "100000 100000\n"}, (1,)),
        ("0::/\n", {"cpu.max": "max 100000\n"}, ()),
        ("0::/line/a.service\n", {"line/a.service/cpu.max": "150 100", "line/cpu.max": "50 100"}, (2, 1)),
        (V1.format("/"), v1("", -1), ()),
        (V1.format("/docker/3f2a"), v1("", 100000), (1,)),
        (V1.format("/line"), v1("", -1) | v1("line/", 300000) | v1("other/", 1), (3,)),
    ],
)
def test_the_quotas_of_the_group_and_of_those_above_it_are_found(tmp_path, membership, files, cores):
    for name, text in ({"../../../proc/self/cgroup": membership} | files).items():
        path = (tmp_path / "sys/fs/cgroup" / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert quotas(tmp_path) == cores


def test_a_system_without_control_groups_has_no_quota(tmp_path):
    assert quotas(tmp_path) == ()
