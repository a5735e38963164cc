<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>repfpn_training</name>
  <version>0.9.0</version>
  <description>Training, evaluation and export of RepFPN surgical tool detectors.</description>
  <maintainer email="noreply@example.org">RepFPN maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- torch and the libraries in requirements/training.txt come from pip: see docs/install.md. -->
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>repfpn_detector</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-pytest-timeout</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
