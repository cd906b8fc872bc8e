<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{HH:mm:ss.SSS} %-5level [%thread] %msg%n</pattern></encoder>
  </appender>
  <logger name="io.shardline" level="INFO"/>
  <root level="WARN"><appender-ref ref="console"/></root>
</configuration>
