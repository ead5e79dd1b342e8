# depthai-ros 2.9 and 2.10: colour, and the camera's own depth, which is aligned with it by default.
#   ros2 launch depthai_ros_driver camera.launch.py
/**:
  ros__parameters:
    topics:
      left_image: /oak/rgb/image_rect
      left_info: /oak/rgb/camera_info
      depth_image: /oak/stereo/image_raw
      depth_info: /oak/stereo/camera_info
    inputs: {max_rate: 10.0, max_width: 1280}
