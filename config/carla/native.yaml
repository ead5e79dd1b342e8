# CARLA's native ROS 2 with stack.json. It publishes no pose of the vehicle, which the map needs.
/**:
  ros__parameters:
    base_frame: hero
    odom_frame: map
    topics:
      left_image: /carla/hero/left/image
      right_image: /carla/hero/right/image
      left_info: /carla/hero/left/camera_info
      right_info: /carla/hero/right/camera_info
      points: /carla/hero/lidar/point_cloud
    vehicle: {front: 2.7, rear: 2.7, width: 2.4}  # CARLA's lidar sees its own vehicle
