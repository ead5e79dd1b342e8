# KITTI's car. Its lidar returns a few dozen points a scan from around the roof, which would otherwise be obstacles.
/**:
  ros__parameters:
    vehicle:
      front: 2.7
      rear: 1.8
      width: 3.1
