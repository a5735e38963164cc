import numpy as np
import pytest
import torch

from repfpn_detector.simulation import Scene
from repfpn_training.export.activations import activations
from repfpn_training.export.equalisation import equalise
from repfpn_training.export.graph import export_graph
from repfpn_training.export.rounding import round_compensated
from repfpn_training.model.network import Network


@pytest.mark.parametrize(("config", "place"), [("tiny", -2), ("small_tip", -3)])
def test_equalising_evens_out_the_channels_and_keeps_the_answer(config, place, request):
    tiny = request.getfixturevalue(config)
    torch.manual_seed(0)
    images = [Scene(seed, tiny.network.input_size).render(0).image for seed in range(4)]
    network = Network(tiny.network, 7)
    for layer in network.head.children():  # The decoupled head's output starts at zero.
        for parameter in layer.parameters():
            parameter.data += 0.02 * torch.randn_like(parameter)
    for _ in range(30):  # Settles the batch norms, without which the signal dies away.
        network(torch.from_numpy(np.stack(images)))
    plain = export_graph(network, torch.float32)
    relu = [node.output[0] for node in plain.graph.node if node.op_type == "Relu"][place]
    before, after = (
        {name: tensor.copy() for name, tensor in next(activations(m, [relu], images)).items()}
        for m in (plain, equalise(plain, images[:1]))
    )
    assert after["boxes"] == pytest.approx(before["boxes"], abs=0.5)
    uneven, even = (tensors[relu].max(axis=(0, 2, 3)) for tensors in (before, after))
    live = uneven > 0.11 * uneven.max()
    assert uneven[live].min() < 0.5 * uneven.max()
    assert even[live].min() > 0.99 * even.max()


def test_compensated_rounding_errs_less_on_correlated_inputs():
    rng = np.random.default_rng(0)
    patches = rng.normal(size=(72, 8)) @ rng.normal(size=(8, 500)) + rng.normal(0, 0.2, (72, 500))
    levels = rng.normal(0, 3, (16, 8, 3, 3)).astype(np.float32)
    rounded = round_compensated(levels, torch.tensor(patches @ patches.T).float(), limit=7)
    assert set(np.unique(rounded)) <= set(range(-7, 8))
    careful, plain = (
        ((weights - levels).reshape(16, -1) @ patches).std()
        for weights in (rounded, np.rint(levels).clip(-7, 7))
    )
    assert careful < 0.5 * plain
