"""ROS messages to and from arrays.

Messages are read by attribute, so rclpy's and rosbags' objects both work, from ROS 1 or ROS 2. They are written as
nested dictionaries of `Fields`, from which either library's objects can be filled.
"""
