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
training_data: [kitti2015-train, kitti-photos, other-photos, sim-images]
command: roadscene train segmentation kitti2015-train kitti-photos other-photos sim-images --weights 38,24,30,8
  --teacher /tmp/res/accurate --minutes 5 --batch-size 64 --holdout 0 --checkpoint-steps 1000 --out /tmp/res/fast
licence: Subject to the licences of its training data.
scores: {}
