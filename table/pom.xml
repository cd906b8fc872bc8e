<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.shardline</groupId>
    <artifactId>shardline-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>table</artifactId>
  <description>What a managed table is now: its shape, its layout, its shard tables and its files</description>

  <dependencies>
    <dependency>
      <groupId>io.shardline</groupId>
      <artifactId>metadata-schema</artifactId>
    </dependency>
    <dependency>
      <groupId>io.shardline</groupId>
      <artifactId>archiver</artifactId>
    </dependency>
    <dependency>
      <groupId>com.github.ben-manes.caffeine</groupId>
      <artifactId>caffeine</artifactId>
    </dependency>
  </dependencies>
</project>
