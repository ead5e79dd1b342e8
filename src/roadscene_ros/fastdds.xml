<?xml version="1.0" encoding="UTF-8"?>
<!--
Fast DDS's shared-memory segment holds 512 KB by default, less than one image. What does not fit is lost, and even a
reliable publisher notices only at its next heartbeat, three seconds later. Five segments of this size fit in
Docker's default /dev/shm. This adds no network transport.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>10485760</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="roadscene" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <data_writer profile_name="roadscene_writer" is_default_profile="true">
    <times>
      <heartbeatPeriod>
        <sec>0</sec>
        <nanosec>50000000</nanosec>
      </heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
