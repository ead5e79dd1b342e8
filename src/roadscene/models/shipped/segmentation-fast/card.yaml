format_version: 1
task: segmentation
architecture: mobilenet
inputs: [rgb]
classes: [road, sidewalk, building, wall, fence, pole, traffic light, traffic sign, vegetation, terrain, sky, person,
  rider, car, truck, bus, train, motorcycle, bicycle]
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
pixels: 290000
stride: 32
training_data: ['kitti2015-train: 131 labelled images of KITTI 2015 (Geiger, Menze, Abu Alhaija and colleagues;
    CC BY-NC-SA 3.0)', 'kitti-photos, model-labelled: 135 of KITTI road from charbel08/Automotive-3D-Vision, 20
    of KITTI odometry from rancheng/mini_kitti_dataset, 13 of KITTI-360 from heisenberg141/Pointcloud-Segmentation
    (CC BY-NC-SA 3.0)', 'other-photos, model-labelled: 219 of Lyft Level 5 from supervisely-ecosystem/demo-lyft-3d-dataset-annotated
    (CC BY-NC-SA 4.0), 120 from Naominour/Autonomous-Driving-Car-Detection-with-YOLO (CC BY 4.0)', 'sim-images:
    roadscene simulate --drives 160 --seed 3000 --frames 3 --speed 60 --sensors stereo --vary', The encoder starts
    from timm/mobilenetv2_100.ra_in1k (Apache-2.0)]
command: 'roadscene train segmentation kitti2015-train kitti-photos other-photos sim-images --weights 38,24,30,8
  --teacher accurate --minutes 5 --batch-size 64 --holdout 0 --out fast  # 3388 steps on an H100'
licence: 'CC BY-NC-SA 4.0: non-commercial, because it was trained on KITTI data.'
scores:
  kitti2015-val:
    frames: 31
    miou: 57.4
    class_iou: {road: 90.59, sidewalk: 56.35, building: 80.7, wall: 75.05, fence: 19.58, pole: 56.56, traffic light: 65.14,
      traffic sign: 59.22, vegetation: 87.51, terrain: 79.01, sky: 94.71, person: 50.19, rider: 2.75, car: 89.73,
      truck: 79.1, bus: 0.0, train: 65.84, motorcycle: 0.0, bicycle: 38.52}
  camvid:
    frames: 31
    miou: 55.43
    class_iou: {sky: 78.43, building: 78.17, pole: 23.51, road: 94.61, pavement: 65.28, tree: 68.93, sign: 23.59,
      fence: 30.12, car: 80.77, pedestrian: 30.55, bicyclist: 35.8}
