"""A small generator and discriminator, through one step of the generator's loss."""

import torch
from torch_utils import custom_ops
from training.networks import Discriminator, Generator

custom_ops.verbosity = "none"
torch.manual_seed(0)
image = {"c_dim": 0, "img_resolution": 16, "img_channels": 3}
widths = {"channel_base": 128, "channel_max": 8}
generator = Generator(
    z_dim=8, w_dim=8, **image, mapping_kwargs={"num_layers": 2}, synthesis_kwargs=widths
).cuda()
discriminator = Discriminator(**image, **widths).cuda()
scores = discriminator(generator(torch.randn(4, 8).cuda(), None), None)
loss = torch.nn.functional.softplus(-scores).mean()
loss.backward()
torch.optim.SGD(generator.parameters(), 0.01).step()
print("loss", loss.item())
