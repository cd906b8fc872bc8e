package io.shardline.scheduler.config;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The ingest endpoint.
 *
 * @param token allows sending rows, and nothing else
 * @param maxRequests how many this node takes at once
 */
public record IngestSettings(@Nullable Supplier<String> token, int maxLineBytes, int maxRequests) {}
