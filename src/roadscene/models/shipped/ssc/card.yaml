format_version: 1
task: ssc
architecture: pillars
inputs: [lidar, stereo]
classes: [free, car, bicycle, motorcycle, truck, other-vehicle, person, bicyclist, motorcyclist, road, parking,
  sidewalk, other-ground, building, fence, vegetation, trunk, terrain, pole, traffic-sign]
training_data: ['sim-lidar: roadscene simulate --drives 150 --seed 1000 --frames 34 --speed 20 --sensors lidar --vary
    --no-voxels', 'sim-stereo: roadscene simulate --drives 44 --seed 2000 --frames 18 --speed 32 --vary --no-voxels',
  'semantic-kitti-mini: ten frames each of SemanticKITTI 00 to 07, 09 and 10, from rancheng/mini_kitti_dataset (Behley
    and colleagues; CC BY-NC-SA 4.0)', 'semantic-kitti-scans: four labelled scans from nubot-nudt/SGLC (CC BY-NC-SA
    4.0)', 'kitti-360: 50 scans from heisenberg141/Pointcloud-Segmentation, with poses from KISS-ICP (Liao, Xie
    and Geiger; CC BY-NC-SA 3.0)']
command: 'roadscene train ssc sim-lidar sim-stereo semantic-kitti-mini semantic-kitti-scans kitti-360 --weights
  35,22,30,4,9 --samples 3000 --batch-size 32 --holdout 0 --out ssc  # The nearest command, not an exact recipe.
  These weights are the mean of two models: 3748 steps on an H100 with a variant of the loss, and that model after
  2867 more steps of 8 smaller crops on a CPU.'
licence: 'CC BY-NC-SA 4.0: non-commercial, because it was trained on KITTI data.'
scores:
  kitti-completion, lidar: {frames: 3, iou: 62.3, upper_iou: 35.76}
  kitti-completion, stereo: {frames: 3, iou: 37.46, upper_iou: 15.18}
  semantic-kitti, lidar:
    frames: 2
    miou: 28.09
    class_iou: {car: 71.92, bicycle: 20.0, person: 1.54, road: 67.71, parking: 7.21, sidewalk: 19.55, building: 31.99,
      fence: 1.93, vegetation: 46.32, trunk: 16.33, terrain: 37.72, pole: 29.31, traffic-sign: 13.65}
