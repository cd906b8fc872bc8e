package io.shardline.scheduler;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.encoder.PatternLayoutEncoder;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.encoder.Encoder;
import ch.qos.logback.core.encoder.EncoderBase;
import io.shardline.support.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.bridge.SLF4JBridgeHandler;

/** Logs go to standard error, so that standard output is a command's result. Libraries log only what is wrong. */
public final class Logs {
    /** These report with stack traces what we report in a line, such as a database that is down. */
    private static final List<String> SILENCED = List.of(
            "com.zaxxer.hikari",
            "org.quartz",
            "org.springframework.boot.SpringApplication",
            "org.springframework.boot.diagnostics",
            "org.springframework.boot.web.server.servlet.context");

    private Logs() {}

    /** {@code -Dshardline.debug=true} turns everything on. */
    public static void configure(Level ours, boolean json) {
        LoggerContext context = (LoggerContext) LoggerFactory.getILoggerFactory();
        context.reset();
        ConsoleAppender<ILoggingEvent> console = new ConsoleAppender<>();
        Encoder<ILoggingEvent> encoder = json ? new JsonLines() : text();
        encoder.setContext(context);
        encoder.start();
        console.setContext(context);
        console.setTarget("System.err");
        console.setEncoder(encoder);
        console.start();
        boolean debug = Boolean.getBoolean("shardline.debug");
        context.getLogger(Logger.ROOT_LOGGER_NAME).addAppender(console);
        context.getLogger(Logger.ROOT_LOGGER_NAME).setLevel(debug ? Level.INFO : Level.WARN);
        context.getLogger("io.shardline").setLevel(debug ? Level.DEBUG : ours);
        SILENCED.forEach(name -> context.getLogger(name).setLevel(debug ? Level.INFO : Level.OFF));
        SLF4JBridgeHandler.removeHandlersForRootLogger();
        SLF4JBridgeHandler.install();
    }

    private static Encoder<ILoggingEvent> text() {
        PatternLayoutEncoder encoder = new PatternLayoutEncoder();
        encoder.setPattern("%d{yyyy-MM-dd'T'HH:mm:ss.SSSX,UTC} %-5level %replace(%msg){'\\s*[\\r\\n]\\s*',' '}%n");
        return encoder;
    }

    private static final class JsonLines extends EncoderBase<ILoggingEvent> {
        @Override
        public byte[] encode(ILoggingEvent event) {
            Map<String, String> fields = new LinkedHashMap<>();
            fields.put("time", event.getInstant().toString());
            fields.put("level", event.getLevel().toString());
            fields.put("logger", event.getLoggerName());
            fields.put("message", event.getFormattedMessage());
            if (event.getThrowableProxy() != null) {
                fields.put("error", ThrowableProxyUtil.asString(event.getThrowableProxy()));
            }
            return (Json.write(fields) + "\n").getBytes(UTF_8);
        }

        @Override
        public byte[] headerBytes() {
            return new byte[0];
        }

        @Override
        public byte[] footerBytes() {
            return new byte[0];
        }
    }
}
