package io.shardline.scheduler.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.micrometer.core.instrument.MeterRegistry;
import io.shardline.ingest.IngestOptions;
import io.shardline.ingest.IngestResult;
import io.shardline.ingest.Ingester;
import io.shardline.ingest.PartialCommit;
import io.shardline.ingest.format.InputTooLarge;
import io.shardline.ingest.format.Upload;
import io.shardline.scheduler.config.IngestSettings;
import io.shardline.support.Redaction;
import io.shardline.support.ShardlineException;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.util.UriComponentsBuilder;
import org.springframework.web.util.UriUtils;

/** Takes rows over HTTP. */
@RestController
class IngestController {
    private static final Logger LOG = LoggerFactory.getLogger(IngestController.class);

    /** Many clients read no answer until they have sent everything, so this much of a refused body is still taken. */
    private static final long SWALLOWED_BYTES = 256 << 20;

    private final Ingester ingest;
    private final Semaphore requests;
    private final MeterRegistry meters;

    IngestController(Ingester ingest, IngestSettings settings, MeterRegistry meters) {
        this.ingest = ingest;
        requests = new Semaphore(settings.maxRequests());
        this.meters = meters;
    }

    @PostMapping("/ingest/{table}")
    ResponseEntity<Object> ingest(@PathVariable String table, HttpServletRequest http) throws IOException {
        try {
            if (!requests.tryAcquire()) {
                return ResponseEntity.status(HttpStatus.TOO_MANY_REQUESTS)
                        .header("Retry-After", "1")
                        .contentType(MediaType.APPLICATION_JSON)
                        .body(error(
                                "This node is taking as many requests as it may. Try again, or raise ingest.max-requests",
                                ShardlineException.Kind.BUSY));
            }
            try {
                Upload upload = new Upload(http.getInputStream(), http.getContentLengthLong(), null);
                IngestResult result =
                        ingest.run(table, upload, options(http), http.getHeader("Idempotency-Key"), rows -> {});
                meters.counter("shardline.ingest.rows", "way", "direct").increment((double) result.direct());
                meters.counter("shardline.ingest.rows", "way", "root").increment((double) result.throughRoot());
                return ResponseEntity.ok()
                        .contentType(MediaType.APPLICATION_JSON)
                        .body(result);
            } finally {
                requests.release();
            }
        } finally {
            swallow(http);
        }
    }

    @ExceptionHandler
    ResponseEntity<Object> tooLarge(InputTooLarge failure) {
        return ResponseEntity.status(HttpStatus.CONTENT_TOO_LARGE)
                .contentType(MediaType.APPLICATION_JSON)
                .body(error(failure.getMessage(), failure.kind()));
    }

    @ExceptionHandler
    ResponseEntity<Object> partial(PartialCommit failure) {
        LOG.warn("{}", Redaction.messageOf(failure));
        Map<String, Object> body = new HashMap<>(error(failure.getMessage(), failure.kind()));
        body.put("partial", failure.outcome());
        return ResponseEntity.status(failure.kind().httpStatus)
                .contentType(MediaType.APPLICATION_JSON)
                .body(body);
    }

    private static Map<String, String> error(String message, ShardlineException.Kind kind) {
        return Map.of("error", message, "kind", kind.name());
    }

    /** Not from getParameterMap, which would read a body that curl has labelled as a form. */
    private static IngestOptions options(HttpServletRequest http) {
        Map<String, String> options = new HashMap<>();
        UriComponentsBuilder.newInstance()
                .query(http.getQueryString())
                .build()
                .getQueryParams()
                .toSingleValueMap()
                .forEach((name, value) -> options.put(name, decoded(Objects.requireNonNullElse(value, ""))));
        return IngestOptions.parse(options);
    }

    private static String decoded(String value) {
        try {
            return UriUtils.decode(value, UTF_8);
        } catch (IllegalArgumentException e) {
            throw ShardlineException.Kind.BAD_INPUT.error(
                    "The option value " + value + " is not properly encoded", "Write % as %25");
        }
    }

    private static void swallow(HttpServletRequest http) {
        try {
            http.getInputStream().skipNBytes(SWALLOWED_BYTES);
        } catch (IOException end) {
            // Nothing more comes.
        }
    }
}
