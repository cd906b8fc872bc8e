package io.shardline.scheduler.web;

import io.micrometer.core.instrument.MeterRegistry;
import io.shardline.lifecycle.node.LifecycleNode;
import io.shardline.scheduler.config.Certificate;
import io.shardline.scheduler.config.HttpSettings;
import io.shardline.scheduler.cron.Timetable;
import io.shardline.scheduler.monitor.HealthMonitor;
import io.shardline.support.ShardlineException;
import io.shardline.support.ShardlineException.Kind;
import java.util.HashMap;
import java.util.Map;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;

/** The Spring Boot application around a running line: actuator, API and dashboard. */
public final class WebServer implements AutoCloseable {
    private final ConfigurableApplicationContext context;

    @SpringBootApplication(proxyBeanMethods = false)
    static class Application {}

    public WebServer(HttpSettings settings, LifecycleNode line, Timetable timetable, HealthMonitor monitor) {
        System.setProperty("org.springframework.boot.logging.LoggingSystem", "none");
        SpringApplication application = new SpringApplication(Application.class);
        application.setRegisterShutdownHook(false);
        application.setEnvironment(sealedEnvironment());
        // Not application.properties, which Spring would also look for in the working directory.
        application.setDefaultProperties(
                Map.of("spring.config.location", "classpath:io/shardline/scheduler/web/spring.properties"));
        application.addInitializers(starting -> {
            starting.getEnvironment()
                    .getPropertySources()
                    .addFirst(new MapPropertySource("shardline", listener(settings)));
            ConfigurableListableBeanFactory beans = starting.getBeanFactory();
            beans.registerSingleton("line", line);
            beans.registerSingleton("ingestSettings", settings.ingest());
            beans.registerSingleton("timetable", timetable);
            beans.registerSingleton("monitor", monitor);
            beans.registerSingleton("tokenFilter", new TokenFilter(settings));
            HealthMonitor.CHECKS.forEach(
                    name -> beans.registerSingleton(name + "HealthIndicator", indicator(monitor, name)));
        });
        try {
            context = application.run();
        } catch (RuntimeException e) {
            Throwable cause = NestedExceptionUtils.getMostSpecificCause(e);
            throw new ShardlineException(
                    Kind.UNAVAILABLE,
                    "Cannot serve HTTP on %s:%d: %s".formatted(settings.address(), settings.port(), cause.getMessage()),
                    "Check server.address and server.port",
                    e);
        }
    }

    public int port() {
        return context.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
    }

    public MeterRegistry meters() {
        return context.getBean(MeterRegistry.class);
    }

    /** Lets requests under way finish first. */
    @Override
    public void close() {
        context.close();
    }

    /** A variable such as MANAGEMENT_SERVER_PORT would open a second port, which the token filter does not guard. */
    private static ConfigurableEnvironment sealedEnvironment() {
        return new StandardEnvironment() {
            @Override
            public Map<String, Object> getSystemEnvironment() {
                return Map.of();
            }

            @Override
            public Map<String, Object> getSystemProperties() {
                return Map.of();
            }
        };
    }

    private static Map<String, Object> listener(HttpSettings settings) {
        Map<String, Object> properties =
                new HashMap<>(Map.of("server.address", settings.address(), "server.port", settings.port()));
        Certificate tls = settings.tls();
        if (tls != null) {
            properties.put("server.ssl.bundle", "http");
            properties.put("spring.ssl.bundle.pem.http.keystore.certificate", "file:" + tls.chain());
            properties.put("spring.ssl.bundle.pem.http.keystore.private-key", "file:" + tls.privateKey());
            properties.put("spring.ssl.bundle.pem.http.reload-on-update", true);
        }
        return properties;
    }

    private static HealthIndicator indicator(HealthMonitor monitor, String name) {
        return () -> monitor.reading().health().checks().stream()
                .filter(check -> check.name().equals(name))
                .findFirst()
                .map(check -> Health.status(check.state().name()).withDetail("problems", check.problems()))
                .orElseGet(Health::unknown)
                .build();
    }
}
