import pytest

torch = pytest.importorskip("torch")
from roadscene.segmentation.mobilenet import HalvingDepthwise  # noqa: E402


@pytest.mark.parametrize("size", [(8, 12), (7, 5), (1, 2)])
def test_the_halving_convolution_has_the_gradients_of_an_ordinary_one(size):
    torch.manual_seed(0)
    layer, features = HalvingDepthwise(6), torch.randn(2, 6, *size, requires_grad=True)
    own, ordinary = layer(features), torch.nn.Conv2d.forward(layer, features)
    assert own.grad_fn.name() != ordinary.grad_fn.name()
    gradients = (torch.autograd.grad(found.sin().sum(), (features, layer.weight)) for found in (own, ordinary))
    torch.testing.assert_close(*gradients)
