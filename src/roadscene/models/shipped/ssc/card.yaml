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
    and Geiger; CC BY-NC-SA 3.0)', 'sim-hills: roadscene simulate --drives 40 --seed 5000 --frames 32 --speed 20
    --grade 0.35 --sensors lidar --vary --no-voxels', 'lyft: 83 scans of Lyft Level 5 from supervisely-ecosystem/demo-lyft-3d-dataset-annotated,
    with poses from KISS-ICP (CC BY-NC-SA 4.0)']
command: 'roadscene train ssc sim-lidar sim-hills sim-stereo semantic-kitti-mini semantic-kitti-scans kitti-360
  lyft --weights 20,10,16,36,6,7,5 --samples 2400 --start-from EARLIER --learning-rate 0.0015 --steps 17000 --batch-size
  6 --holdout 0 --out ssc  # The nearest command, not an exact recipe. EARLIER had 3748 steps of 32 crops on an
  H100 and 2867 of 8 on a CPU, without sim-hills and lyft. These weights are 0.6 of the result and 0.4 of EARLIER,
  with batch statistics taken again.'
licence: 'CC BY-NC-SA 4.0: non-commercial, because it was trained on KITTI data.'
scores:
  kitti-completion, lidar: {frames: 3, iou: 62.99, upper_iou: 35.34}
  kitti-completion, stereo: {frames: 3, iou: 37.84, upper_iou: 16.89}
  semantic-kitti, lidar:
    frames: 2
    miou: 30.49
    class_iou: {car: 67.56, bicycle: 42.31, person: 2.18, road: 65.7, parking: 7.11, sidewalk: 32.12, building: 31.07,
      fence: 2.58, vegetation: 47.25, trunk: 14.36, terrain: 46.25, pole: 26.99, traffic-sign: 10.84}
