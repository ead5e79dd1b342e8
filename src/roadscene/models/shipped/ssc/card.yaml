format_version: 1
task: ssc
architecture: pillars
inputs: [lidar, stereo]
classes: [free, car, bicycle, motorcycle, truck, other-vehicle, person, bicyclist, motorcyclist, road, parking,
  sidewalk, other-ground, building, fence, vegetation, trunk, terrain, pole, traffic-sign]
training_data: []
command: ''
licence: ''
scores: {}
