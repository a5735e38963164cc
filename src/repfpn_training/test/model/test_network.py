import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from repfpn_training.config import NetworkConfig, load_config
from repfpn_training.model.head import AnchorHead
from repfpn_training.model.network import Network
from repfpn_training.model.repblock import RepVGGBlock
from repfpn_training.model.sppcsp import SPPCSP


def unsettled(module):
    """With batch norms far from the identity, which would hide a mistake in fusing."""
    torch.manual_seed(0)
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm2d):
            for tensor in (norm.weight, norm.running_var):
                nn.init.uniform_(tensor, 0.5, 1.5)
            for tensor in (norm.bias, norm.running_mean):
                nn.init.normal_(tensor, std=0.5)
    return module.double().eval()


def test_the_fused_network_has_the_papers_size():
    network = Network(load_config("paper").network, 7).fused()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.zeros(1, 640, 640, 3, dtype=torch.uint8))
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(10.58e6, rel=0.01)
    assert counter.get_total_flops() == pytest.approx(30.7e9, rel=0.01)


@pytest.mark.parametrize("inputs", [8, 5])
def test_a_repvgg_block_fuses_exactly_to_one_convolution(inputs):
    block, x = unsettled(RepVGGBlock(inputs, 8)), torch.randn(2, inputs, 7, 9).double()
    before = block(x)
    block.fuse()
    torch.testing.assert_close(block(x), before, rtol=0, atol=1e-12)
    assert [name for name, _ in block.named_parameters()] == [
        "dense.conv.weight",
        "dense.conv.bias",
    ]


def test_fusing_changes_no_output_and_leaves_the_original_trainable():
    network = unsettled(Network(NetworkConfig(width=0.125), 3))
    images = torch.randint(0, 256, (2, 64, 96, 3), dtype=torch.uint8)
    fused = network.fused()
    torch.testing.assert_close(fused.features(images), network.features(images), rtol=0, atol=1e-9)
    torch.testing.assert_close(fused(images), network(images))
    assert not any(isinstance(module, nn.BatchNorm2d) for module in fused.modules())
    assert any(isinstance(module, nn.BatchNorm2d) for module in network.modules())


def test_the_pyramid_pools_by_5_9_and_13():
    block, joined = SPPCSP(4, 4).eval(), []
    block.after.register_forward_pre_hook(lambda _, inputs: joined.extend(inputs[0].chunk(4, 1)))
    block(torch.randn(1, 4, 20, 20))
    for size, pooled in zip((5, 9, 13), joined[1:], strict=True):
        assert torch.equal(pooled, nn.functional.max_pool2d(joined[0], size, 1, size // 2))


def test_a_neutral_prediction_is_its_anchor_centred_on_its_cell():
    head = AnchorHead((1, 1, 1), 2)
    head.anchors[1, 2] = torch.tensor([40.0, 20.0])
    boxes = head([torch.zeros(1, 1, 8 >> level, 12 >> level) for level in range(3)]).boxes()
    row, column = 1, 4
    assert boxes[0, 3 * (8 * 12 + row * 6 + column) + 2].tolist() == [52, 14, 92, 34]
