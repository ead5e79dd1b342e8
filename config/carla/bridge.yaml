# ros-bridge with objects.json. CARLA 0.9.13 and its bridge number the classes in the older way.
/**:
  ros__parameters:
    base_frame: hero
    odom_frame: map
    carla_tags: "0.9.13"
    topics:
      left_image: /carla/hero/left/image
      right_image: /carla/hero/right/image
      left_info: /carla/hero/left/camera_info
      right_info: /carla/hero/right/camera_info
      points: /carla/hero/lidar
      odometry: /carla/hero/odometry
    vehicle: {front: 2.7, rear: 2.7, width: 2.4}  # CARLA's lidar sees its own vehicle
