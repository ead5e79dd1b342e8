# Every setting, at its default. A file of your own needs only those that differ.
/**:
  ros__parameters:
    # Version of the configuration format.
    format_version: 1
    # Speed or accuracy first.
    preset: "fast"
    # Threads per task. 0 means one per core.
    threads: 0
    # What runs on the GPU. `auto`: PyTorch models. `cuda`: all. `onnx-`: the networks.
    device: "auto"
    # A rig file. It takes precedence over the input's own calibration.
    rig: ""
    # The vehicle's frame: on the road, x forward, z up.
    base_frame: "base_link"
    # The fixed frame in which the vehicle moves without jumps.
    odom_frame: "odom"
    # The class ids of a bag's CARLA semantic camera: from 0.9.14, or up to 0.9.13.
    carla_tags: "0.9.14"
    stereo:
      # The census matcher; OpenCV's SGBM, tuned; or SGBM as Righetto ran it.
      matcher: "fast"
      # Search range in pixels. Nearer things than it allows are not seen.
      disparities: 128
      # Islands up to this many pixels are removed.
      speckle_size: 100
      # `fast`: cost of one pixel's change along a row.
      column_penalty: 20
      # `fast`: cost of one pixel's change between rows.
      row_penalty: 8
      # `fast`: cost of a larger change, away from edges.
      jump_penalty: 110
      # `fast`: how distinct a match must be. Higher leaves more unknown.
      min_margin: 4
      # `opencv`, `thesis`: side of the matching window in pixels.
      block_size: 7
    depth:
      # Combine the lidar with stereo, or with a single camera.
      fuse_lidar: true
      # A model folder that refines depth. Empty means the preset's, if any.
      model: ""
    segmentation:
      # A model folder. Empty means the preset's model.
      model: ""
    ssc:
      # A model folder. Empty means the shipped model.
      model: ""
      # Metres of grid in front of the sensor.
      ahead: 51.2
      # Metres of grid behind the sensor.
      behind: 0.0
      # Metres of grid to each side.
      beside: 25.6
    map:
      # Side of the map's voxels in metres.
      voxel_size: 0.2
      # Metres. The window reaches this far all round.
      range: 50.0
      # Probability that a voxel with returns is occupied.
      hit: 0.7
      # The same for a voxel that rays pass through.
      miss: 0.4
      # How often a second `map_node` publishes.
      rate: 1.0
      # Where `map/save` writes `map`, then `map-2`, and so on.
      folder: "out"
    vehicle:
      # Metres. What is higher overhead is no obstacle.
      height: 2.0
      # Metres from `base_frame` to the body's front.
      front: 0.0
      # Metres from `base_frame` to the body's rear.
      rear: 0.0
      # Metres. Lidar returns inside the body are dropped.
      width: 0.0
      # Metres. Nearer lidar returns are dropped.
      min_range: 1.0
      # An image, black where the left camera sees the vehicle itself.
      camera_mask: ""
    inputs:
      # Frames a second that a node takes. 0: all.
      max_rate: 0.0
      # Wider images from topics and bags are shrunk to this. 0: never.
      max_width: 0
    sync:
      # Seconds that a frame waits for a late sensor.
      patience: 0.5
    topics:
      # Left image. Unless its name has `rect`, it is rectified.
      left_image: "left/image_rect"
      # Preferred for segmentation.
      left_color_image: "left/image_rect_color"
      # Right image.
      right_image: "right/image_rect"
      # Calibration of the left camera.
      left_info: "left/camera_info"
      # Calibration of the right camera.
      right_info: "right/camera_info"
      # Lidar scans.
      points: "points"
      # The vehicle's motion, where TF does not have it.
      odometry: "odom"
      # The depth that the other nodes read. A camera's own replaces stereo.
      depth_image: "depth/image"
      # Calibration of that depth image.
      depth_info: "depth/camera_info"
