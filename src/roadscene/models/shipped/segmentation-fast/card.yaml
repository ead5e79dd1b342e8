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
    from timm/mobilenetv2_100.ra_in1k (Apache-2.0), 'For the curriculum: kitti2015-single and kitti2015-pairs, which
    are kitti2015-train without and with a right image; other-labelled, 135 of other-photos, model-labelled by `accurate`;
    and these stereo pairs, model-labelled: kitti-road, 124 of KITTI road; semantic-kitti-mini, 100 of KITTI odometry;
    drive-0005, 154 of KITTI raw from Deepak3994/Kitti-Dataset (CC BY-NC-SA 3.0)', 'The first command took 3388
    steps on an H100, and the second an hour on one core']
command: roadscene train segmentation kitti2015-train kitti-photos other-photos sim-images --weights 38,24,30,8
  --teacher accurate --minutes 5 --batch-size 64 --holdout 0 --out fast && roadscene train segmentation kitti2015-single
  kitti-road semantic-kitti-mini drive-0005 other-labelled kitti2015-pairs --weights 25,26,13,5,22,9 --teacher fast
  --start-from fast --curriculum --steps 9500 --batch-size 4 --holdout 0 --out weathered
licence: 'CC BY-NC-SA 4.0: non-commercial, because it was trained on KITTI data.'
scores:
  kitti2015-val:
    frames: 31
    miou: 57.61
    class_iou: {road: 90.56, sidewalk: 56.14, building: 80.76, wall: 75.51, fence: 15.29, pole: 56.84, traffic light: 63.55,
      traffic sign: 58.76, vegetation: 87.55, terrain: 78.98, sky: 94.85, person: 50.46, rider: 19.08, car: 89.45,
      truck: 76.29, bus: 0.0, train: 65.38, motorcycle: 0.0, bicycle: 35.17}
  camvid:
    frames: 31
    miou: 55.45
    class_iou: {sky: 79.21, building: 78.76, pole: 24.56, road: 94.29, pavement: 64.15, tree: 67.81, sign: 22.92,
      fence: 24.6, car: 81.79, pedestrian: 33.13, bicyclist: 38.74}
