# ouster-ros. Its stamps are the sensor's uptime unless it is told otherwise:
#   ros2 launch ouster_ros sensor.launch.xml sensor_hostname:=HOST timestamp_mode:=TIME_FROM_ROS_TIME
/**:
  ros__parameters:
    topics:
      points: /ouster/points
    inputs: {max_rate: 10.0}
