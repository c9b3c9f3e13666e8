<?xml version="1.0" encoding="UTF-8"?>
<!-- `gatebench install iotdb` copies these jars, and what they depend on, into the cache. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>gatebench</groupId>
  <artifactId>iotdb</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <iotdb.version>2.0.1-beta</iotdb.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.iotdb</groupId>
      <artifactId>iotdb-server</artifactId>
      <version>${iotdb.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.iotdb</groupId>
      <artifactId>iotdb-confignode</artifactId>
      <version>${iotdb.version}</version>
    </dependency>
  </dependencies>
</project>
