format_version: 1
task: depth
architecture: spaded
inputs: [rgb, stereo, lidar]
classes: []
training_data: ['sim-stereo: roadscene simulate --drives 44 --seed 2000 --frames 18 --speed 32 --vary --no-voxels',
  'kitti2015-stereo: 17 pairs of KITTI 2015 with true disparity (Menze and Geiger; CC BY-NC-SA 3.0)', 'semantic-kitti-mini:
    ten frames each of SemanticKITTI 00 to 07, 09 and 10, from rancheng/mini_kitti_dataset (Behley and colleagues;
    CC BY-NC-SA 4.0)']
command: 'roadscene train depth sim-stereo kitti2015-stereo semantic-kitti-mini --weights 35,20,45 --samples 500
  --minutes 11 --batch-size 4 --learning-rate 0.001 --holdout 0 --out depth  # 1680 steps on a CPU, in bfloat16'
licence: 'CC BY-NC-SA 4.0: non-commercial, because it was trained on KITTI data.'
scores:
  kitti2015-val: {frames: 16, d1: 2.92}
  middlebury: {frames: 1, d1: 4.11}
  kitti-depth: {frames: 2, rmse: 1000.6, mae: 235.3}
