format_version: 1
task: segmentation
architecture: mobilenet
inputs: [depth]
classes: [road, sidewalk, building, wall, fence, pole, traffic light, traffic sign, vegetation, terrain, sky, person,
  rider, car, truck, bus, train, motorcycle, bicycle]
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
pixels: 290000
stride: 32
training_data: ['sim-thesis: roadscene simulate --drives 100 --seed 4000 --frames 5 --speed 60 --sensors stereo
    --vary --no-voxels', 'kitti-pairs, model-labelled: 141 stereo pairs of KITTI road, from charbel08/Automotive-3D-Vision,
    and of the training part of KITTI 2015 (Geiger, Menze, Fritsch and colleagues; CC BY-NC-SA 3.0)', The encoder
    starts from timm/mobilenetv2_100.ra_in1k (Apache-2.0)]
command: roadscene thesis sim-thesis --batch-size 4 --out thesis && roadscene train segmentation sim-thesis kitti-pairs
  --weights 1,2 --start-from thesis/either --teacher fast --depth fast --learning-rate 0.0012 --minutes 7 --batch-size
  4 --holdout 0 --out segdepth
licence: 'CC BY-NC-SA 4.0: non-commercial, because it was trained on KITTI data.'
scores:
  kitti2015-val, from the fast matcher:
    frames: 16
    miou: 30.23
    class_iou: {road: 79.46, sidewalk: 34.04, building: 66.67, fence: 1.05, pole: 37.86, traffic light: 0.24, traffic sign: 18.71,
      vegetation: 70.26, terrain: 42.14, sky: 78.31, person: 8.0, rider: 2.45, car: 74.77, truck: 0.0, bus: 0.0,
      motorcycle: 0.0, bicycle: 0.0}
