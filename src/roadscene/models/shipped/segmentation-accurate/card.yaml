format_version: 1
task: segmentation
architecture: dinov2
inputs: [rgb]
classes: [road, sidewalk, building, wall, fence, pole, traffic light, traffic sign, vegetation, terrain, sky, person,
  rider, car, truck, bus, train, motorcycle, bicycle]
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
pixels: 600000
stride: 14
training_data: ['kitti2015-train: 131 labelled images of KITTI 2015 (Geiger, Menze, Abu Alhaija and colleagues;
    CC BY-NC-SA 3.0)', 'sim-images: roadscene simulate --drives 160 --seed 3000 --frames 3 --speed 60 --sensors
    stereo --vary', The backbone is facebook/dinov2-small (Apache-2.0)]
command: 'roadscene train segmentation kitti2015-train sim-images --weights 9,1 --preset accurate --minutes 2 --batch-size
  16 --holdout 0 --out accurate  # 1529 steps on an H100'
licence: 'CC BY-NC-SA 4.0: non-commercial, because it was trained on KITTI data.'
scores:
  kitti2015-val:
    frames: 31
    miou: 60.87
    class_iou: {road: 92.13, sidewalk: 63.81, building: 84.14, wall: 79.5, fence: 32.64, pole: 56.24, traffic light: 67.01,
      traffic sign: 69.85, vegetation: 88.88, terrain: 79.43, sky: 95.22, person: 55.46, rider: 17.64, car: 91.44,
      truck: 67.64, bus: 0.0, train: 69.21, motorcycle: 0.0, bicycle: 46.27}
  camvid:
    frames: 31
    miou: 67.83
    class_iou: {sky: 90.14, building: 87.75, pole: 34.57, road: 94.94, pavement: 67.79, tree: 72.02, sign: 42.61,
      fence: 55.05, car: 85.18, pedestrian: 55.17, bicyclist: 60.89}
