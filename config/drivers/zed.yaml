# zed-ros2-wrapper from 5.1, with its parameter `video.publish_left_right: true`.
# Without a base_link of your own, add `base_frame: zed_camera_link`.
/**:
  ros__parameters:
    topics:
      left_image: /zed/zed_node/left/color/rect/image
      right_image: /zed/zed_node/right/color/rect/image
      left_info: /zed/zed_node/left/color/rect/camera_info
      right_info: /zed/zed_node/right/color/rect/camera_info
      odometry: /zed/zed_node/odom
    inputs: {max_rate: 10.0, max_width: 1280}
