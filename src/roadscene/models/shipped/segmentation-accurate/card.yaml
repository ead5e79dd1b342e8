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
training_data: [kitti2015-train, sim-images]
command: roadscene train segmentation kitti2015-train sim-images --weights 9,1 --preset accurate --minutes 2 --batch-size
  16 --holdout 0 --checkpoint-steps 1000 --out /tmp/res/accurate
licence: Subject to the licences of its training data.
scores: {}
