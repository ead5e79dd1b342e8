# realsense-ros: the infrared pair through the stereo node. The projector's dots would mislead segmentation.
#   ros2 launch realsense2_camera rs_launch.py enable_infra1:=true enable_infra2:=true
#   ros2 param set /camera/camera depth_module.emitter_enabled 0
/**:
  ros__parameters:
    topics:
      left_image: /camera/camera/infra1/image_rect_raw
      right_image: /camera/camera/infra2/image_rect_raw
      left_info: /camera/camera/infra1/camera_info
      right_info: /camera/camera/infra2/camera_info
    inputs: {max_rate: 10.0}
