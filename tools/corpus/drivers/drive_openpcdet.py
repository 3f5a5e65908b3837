"""A narrow PointPillars that learns and detects, and a PointNet++ layer of each kind."""

import contextlib
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from pcdet.config import cfg, cfg_from_yaml_file
from pcdet.models import build_network
from pcdet.ops.pointnet2.pointnet2_batch.pointnet2_modules import PointnetFPModule, PointnetSAModule

SIDE, PILLAR, PILLARS = 32, 0.32, 150


def pillars() -> dict[str, Any]:
    cells = torch.randperm(SIDE * SIDE)[:PILLARS]
    coordinates = torch.zeros(PILLARS, 4)
    coordinates[:, 2], coordinates[:, 3] = cells // SIDE, cells % SIDE
    car, cyclist = [5, 0, -1, 4, 1.7, 1.5, 0.1, 1], [8, 3, -0.6, 1.8, 0.6, 1.7, 1.5, 3]
    return {
        "batch_size": 1,
        "voxels": torch.randn(PILLARS, 6, 4).cuda(),
        "voxel_num_points": torch.randint(1, 7, (PILLARS,)).float().cuda(),
        "voxel_coords": coordinates.cuda(),
        "gt_boxes": torch.tensor([[car, cyclist]]).cuda(),
    }


torch.manual_seed(0)
with contextlib.chdir("tools"):
    config = cfg_from_yaml_file("cfgs/kitti_models/pointpillar.yaml", cfg).MODEL
config.BACKBONE_2D.LAYER_NUMS = [1] * 3
config.BACKBONE_2D.NUM_FILTERS = config.BACKBONE_2D.NUM_UPSAMPLE_FILTERS = [16] * 3
config.POST_PROCESSING.SCORE_THRESH = 0
config.POST_PROCESSING.NMS_CONFIG.NMS_PRE_MAXSIZE = 48
half = SIDE * PILLAR / 2
dataset = SimpleNamespace(
    class_names=cfg.CLASS_NAMES,
    point_feature_encoder=SimpleNamespace(num_point_features=4),
    point_cloud_range=np.array([0, -half, -3, 2 * half, half, 1], np.float32),
    voxel_size=[PILLAR, PILLAR, 4],
    grid_size=np.array([SIDE, SIDE, 1]),
    depth_downsample_factor=None,
)
detector = build_network(config, len(cfg.CLASS_NAMES), dataset).cuda()
losses, *_ = detector(pillars())
losses["loss"].backward()
torch.optim.SGD(detector.parameters(), 0.01).step()
with torch.no_grad():
    [detections], recall = detector.eval()(pillars())
print("loss", losses["loss"].item(), "boxes", len(detections["pred_boxes"]), recall)

down = PointnetSAModule(mlp=[4, 8], npoint=12, radius=0.4, nsample=6).cuda()
up = PointnetFPModule(mlp=[12, 8]).cuda()
points, features = torch.rand(2, 80, 3).cuda(), torch.randn(2, 4, 80).cuda().requires_grad_()
centres, pooled = down(points, features)
up(points, centres, features, pooled).square().mean().backward()
assert features.grad is not None
print("gradient", features.grad.norm().item())
