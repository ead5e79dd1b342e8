# Merge this into Nav2's parameters. It is not a file of roadscene's settings.
local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      rolling_window: true
      width: 60
      height: 60
      resolution: 0.2
      track_unknown_space: true  # Or what was never seen counts as free
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # Nav2 tests heights in `odom`, which fails on hills. `obstacles` is chosen by height above the ground already.
        min_obstacle_height: -1000.0
        max_obstacle_height: 1000.0
        observation_sources: obstacles rays
        obstacles:
          topic: /obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          obstacle_max_range: 30.0
          expected_update_rate: 0.5  # Seconds. Without data for this long, the costmap is not current and Nav2 stops.
        # Marks go only where a ray passes. Without a lidar, use /points2.
        rays:
          topic: /points
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          raytrace_max_range: 30.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      rolling_window: true
      width: 100
      height: 100
      resolution: 0.2
      track_unknown_space: true
      plugins: [static_layer, inflation_layer]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /map/occupancy
        map_subscribe_transient_local: true
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
