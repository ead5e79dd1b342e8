# ros-drivers/velodyne. Set the driver's `rpm` to the sensor's, so that a message is one sweep.
/**:
  ros__parameters:
    topics:
      points: /velodyne_points
