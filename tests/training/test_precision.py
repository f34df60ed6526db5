import torch
from torch import nn

from pvedge.training.precision import mixed_precision


def test_on_a_cpu_only_depthwise_convolutions_stay_in_fp32_and_only_for_the_step():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(4, 4, 3, groups=4), nn.Conv2d(4, 4, 1))
    maps = torch.randn(1, 4, 8, 8)
    with mixed_precision(network, torch.device("cpu"), "bf16"):
        depthwise, dense = (layer(maps) for layer in network)
    assert torch.equal(depthwise, network[0](maps))
    assert dense.dtype == torch.bfloat16
    with torch.autocast("cpu"):
        assert network[0](maps).dtype == torch.bfloat16
