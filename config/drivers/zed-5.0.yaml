# zed-ros2-wrapper before 5.1.
# Without a base_link of your own, add `base_frame: zed_camera_link`.
/**:
  ros__parameters:
    topics:
      left_image: /zed/zed_node/left/image_rect_color
      right_image: /zed/zed_node/right/image_rect_color
      left_info: /zed/zed_node/left/camera_info
      right_info: /zed/zed_node/right/camera_info
      odometry: /zed/zed_node/odom
    inputs: {max_rate: 10.0, max_width: 1280}
