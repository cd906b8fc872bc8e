package io.shardline.scheduler.config;

import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The HTTP listener. Tokens are asked for at each request, so that they can be rotated.
 *
 * @param apiToken allows everything; without any token, only health answers
 * @param readToken allows looking
 */
public record HttpSettings(
        String address,
        int port,
        @Nullable Certificate tls,
        @Nullable Supplier<String> apiToken,
        @Nullable Supplier<String> readToken,
        IngestSettings ingest) {

    /** Throws if a token's variable or file is missing. Only commands that serve HTTP need them. */
    public void checkTokens() {
        Stream.of(apiToken, readToken, ingest.token())
                .filter(Objects::nonNull)
                .forEach(token -> Objects.requireNonNull(token.get()));
    }
}
