package io.shardline.scheduler.config;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.core.ConsoleAppender;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.LoggerFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.bootstrap.DefaultBootstrapContext;
import org.springframework.boot.context.event.ApplicationEnvironmentPreparedEvent;
import org.springframework.boot.context.event.ApplicationStartingEvent;
import org.springframework.boot.context.logging.LoggingApplicationListener;
import org.springframework.boot.logging.LogLevel;
import org.springframework.boot.logging.LoggingSystem;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;

/** Starts Boot's logging system ahead of any application context, with our defaults under the user's keys. */
public final class BootLogging {
    /** These report with stack traces what we report in a line, such as a database that is down. */
    private static final List<String> SILENCED = List.of(
            "com.zaxxer.hikari",
            "org.quartz",
            // This one warns that the pools open before Boot's registry exists, which is intended.
            "io.micrometer.core.instrument.composite",
            "org.springframework.boot.SpringApplication",
            "org.springframework.boot.diagnostics",
            "org.springframework.boot.web.server.servlet.context");

    private static final Map<String, Object> JSON = Map.of(
            "logging.structured.format.console", "logstash",
            "logging.structured.json.rename[@timestamp]", "time",
            "logging.structured.json.rename[logger_name]", "logger",
            "logging.structured.json.rename[stack_trace]", "error",
            "logging.structured.json.exclude", "@version,level_value,thread_name");

    private BootLogging() {}

    /** For a command, which takes {@code logging.*} from the environment only. */
    public static void start(LogLevel ours) {
        start(new StandardEnvironment(), ours, false);
    }

    public static void start(Config config) {
        start(config.source().environment(), LogLevel.INFO, config.jsonLogs());
    }

    private static void start(ConfigurableEnvironment user, LogLevel ours, boolean json) {
        boolean debug = Boolean.getBoolean("shardline.debug");
        Map<String, Object> defaults = new HashMap<>(json ? JSON : Map.of());
        defaults.put("logging.register-shutdown-hook", "false");
        defaults.put("logging.level.root", debug ? "info" : "warn");
        defaults.put("logging.level.io.shardline", debug ? "debug" : ours.name());
        SILENCED.forEach(name -> defaults.put("logging.level." + name, debug ? "info" : "off"));
        ConfigurableEnvironment environment = BootDefaults.under(user);
        environment.getPropertySources().addLast(new MapPropertySource("logging", defaults));

        LoggingSystem.get(BootLogging.class.getClassLoader()).cleanUp();
        SpringApplication application = new SpringApplication();
        DefaultBootstrapContext bootstrap = new DefaultBootstrapContext();
        LoggingApplicationListener boot = new LoggingApplicationListener();
        boot.setParseArgs(false);
        boot.onApplicationEvent(new ApplicationStartingEvent(bootstrap, application, new String[0]));
        boot.onApplicationEvent(
                new ApplicationEnvironmentPreparedEvent(bootstrap, application, new String[0], environment));

        // Standard output is for a command's result, and Boot has no key for the console's stream.
        if (((Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME)).getAppender("CONSOLE")
                instanceof ConsoleAppender<?> console) {
            console.setTarget("System.err");
            console.start();
        }
    }
}
