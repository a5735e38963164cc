import numpy as np
import torch

from repfpn_detector.simulation import Scene
from repfpn_training.config import load_config
from repfpn_training.model.mobilenet import MobileNet
from repfpn_training.model.network import Network
from repfpn_training.model.thinning import thin
from repfpn_training.training.starting import StartingModel


def test_a_thinned_backbone_gives_nearly_the_same_features_on_other_images():
    start = StartingModel.open("endovis17")
    network = Network(start.config.network, len(start.classes))
    images = torch.from_numpy(np.stack([Scene(n, (160, 128)).render(0).image for n in range(20)]))
    start.initialise(network, start.classes, images[:4])
    wide, narrow = network.backbone, MobileNet(0.75 * start.config.network.hidden)
    thin(wide, narrow, network.scaled(images[:16]))
    assert sum(p.numel() for p in narrow.parameters()) < 0.8 * sum(
        p.numel() for p in wide.parameters()
    )
    with torch.no_grad():
        wanted, found = (one.eval()(network.scaled(images[16:])) for one in (wide, narrow))
    for one, other in zip(wanted, found, strict=True):
        assert (one - other).var() < 0.25 * one.var()


def test_the_default_config_is_the_shipped_network():
    assert StartingModel.open("endovis17").config.network == load_config("tip").network
