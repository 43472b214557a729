<?xml version="1.0" encoding="UTF-8"?>
<!-- What `make bench` and `make fuzz` put on the class path. The client depends on none of it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>com.example</groupId>
  <artifactId>idgen-test-libraries</artifactId>
  <version>1</version>

  <profiles>
    <profile>
      <id>bench</id>
      <dependencies>
        <dependency>
          <groupId>com.fasterxml.uuid</groupId>
          <artifactId>java-uuid-generator</artifactId>
          <version>5.1.0</version>
        </dependency>
        <dependency>
          <groupId>org.slf4j</groupId>
          <artifactId>slf4j-nop</artifactId>
          <version>1.7.36</version>
        </dependency>
        <dependency>
          <groupId>org.mongodb</groupId>
          <artifactId>bson</artifactId>
          <version>5.5.1</version>
        </dependency>
        <dependency>
          <groupId>com.aventrix.jnanoid</groupId>
          <artifactId>jnanoid</artifactId>
          <version>2.0.0</version>
        </dependency>
      </dependencies>
    </profile>
    <profile>
      <id>fuzz</id>
      <dependencies>
        <dependency>
          <groupId>com.code-intelligence</groupId>
          <artifactId>jazzer</artifactId>
          <version>0.24.0</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
