import pytest
import torch
from torch import nn

from repfpn_detector import RepFPNError
from repfpn_training.config import Config, NetworkConfig, load_config
from repfpn_training.model.anchor_head import AnchorHead
from repfpn_training.model.convolution import CBS
from repfpn_training.model.mobilenet import MobileNet
from repfpn_training.model.network import Network
from repfpn_training.model.repblock import QARepVGGBlock, RepVGGBlock
from repfpn_training.model.sppcsp import SPPCSP
from repfpn_training.tables import ROWS, size_of
from repfpn_training.training.starting import StartingModel

VARIANTS = [
    NetworkConfig(width=0.125),
    NetworkConfig(width=0.125, neck="pan"),
    load_config("tip").network.model_copy(update={"depth": 2}),
]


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


@pytest.mark.parametrize("name", ROWS)
def test_a_fused_network_has_the_size_that_the_paper_gives(name):
    tolerance = 0.025 if name == "yolov7-medium" else 0.004
    assert size_of(load_config(name)) == pytest.approx(ROWS[name][:2], rel=tolerance)


def test_the_tip_model_is_small_and_has_only_relu():
    network = Network(load_config("tip").network, 7, tips=True).fused()
    assert sum(p.numel() for p in network.parameters()) <= 3.5e6
    assert not any(isinstance(module, CBS | RepVGGBlock) for module in network.modules())


@pytest.mark.parametrize("kind", [RepVGGBlock, QARepVGGBlock])
@pytest.mark.parametrize("inputs", [8, 5])
def test_a_repvgg_block_fuses_exactly_to_one_convolution(kind, inputs):
    block, x = unsettled(kind(inputs, 8)), torch.randn(2, inputs, 7, 9).double()
    before = block(x)
    block.fuse()
    torch.testing.assert_close(block(x), before, rtol=0, atol=1e-12)
    assert [name for name, _ in block.named_parameters()] == [
        "dense.conv.weight",
        "dense.conv.bias",
    ]


@pytest.mark.parametrize("config", VARIANTS)
def test_fusing_changes_no_output_and_leaves_the_original_trainable(config):
    network = unsettled(Network(config, 3, tips=True))
    images = torch.randint(0, 256, (2, 64, 96, 3), dtype=torch.uint8)
    fused = network.fused()
    torch.testing.assert_close(fused.features(images), network.features(images), rtol=0, atol=1e-9)
    torch.testing.assert_close(fused(images), network(images))
    assert not any(isinstance(module, nn.BatchNorm2d) for module in fused.modules())
    assert any(isinstance(module, nn.BatchNorm2d) for module in network.modules())


@pytest.mark.parametrize("config", VARIANTS)
def test_a_network_started_from_fused_weights_computes_what_they_do(config):
    images = torch.randint(0, 256, (4, 64, 96, 3), dtype=torch.uint8)
    trained = unsettled(Network(config, 3)).float().fused()
    start = StartingModel("old", Config(network=config), ("a", "b", "c"), "", trained.state_dict())
    network = Network(config, 2)
    start.initialise(network, ("new", "B"), images)
    for mode in (network.eval, network.train):
        for own, wanted in zip(mode().features(images), trained.features(images), strict=True):
            assert (own - wanted).abs().mean() < 0.05 * wanted.abs().mean()
    outputs = [dict(n.head.named_parameters()) for n in (network, trained)]
    name, rows = (
        ("classes.weight", (1, 1)) if config.head == "decoupled" else ("levels.0.bias", (6, 6))
    )
    assert torch.equal(outputs[0][name][rows[0]], outputs[1][name][rows[1]])


def test_the_pretrained_backbone_gives_the_features_of_timm():
    """The figures are those of timm 1.0's own network, for the same ramp in normalised RGB."""
    backbone = MobileNet()
    try:
        backbone.load_pretrained(NetworkConfig().pretrained)
    except RepFPNError as error:
        pytest.skip(str(error))
    ramp = (torch.arange(3 * 256 * 256) % 251 / 250).view(1, 3, 256, 256)
    middle = backbone.eval()(ramp)[1][0, :4, 10, 10]
    assert middle.tolist() == pytest.approx([-5.665, 6.253, 7.909, -7.794], abs=0.05)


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
