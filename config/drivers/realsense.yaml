# realsense-ros: colour, and the camera's own depth in place of the stereo node.
#   ros2 launch realsense2_camera rs_launch.py align_depth.enable:=true enable_sync:=true
/**:
  ros__parameters:
    topics:
      left_image: /camera/camera/color/image_raw
      left_info: /camera/camera/color/camera_info
      depth_image: /camera/camera/aligned_depth_to_color/image_raw
      depth_info: /camera/camera/aligned_depth_to_color/camera_info
    inputs: {max_rate: 10.0, max_width: 1280}
