<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.shardline</groupId>
    <artifactId>shardline-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>bench</artifactId>
  <description>The benchmark</description>

  <dependencies>
    <dependency>
      <groupId>io.shardline</groupId>
      <artifactId>scheduler</artifactId>
    </dependency>
    <dependency>
      <groupId>io.shardline</groupId>
      <artifactId>testkit</artifactId>
    </dependency>
  </dependencies>

  <build>
    <finalName>bench</finalName>
    <plugins>
      <plugin>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-maven-plugin</artifactId>
        <configuration>
          <mainClass>io.shardline.bench.Bench</mainClass>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
