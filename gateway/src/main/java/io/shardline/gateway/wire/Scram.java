package io.shardline.gateway.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import io.shardline.catalog.ScramKeys;
import io.shardline.query.sql.QueryException;
import java.io.ByteArrayOutputStream;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The server's side of one SCRAM-SHA-256 exchange (RFC 5802 and 7677). */
final class Scram {
    private static final String MECHANISM = "SCRAM-SHA-256";
    private static final String BOUND_MECHANISM = MECHANISM + "-PLUS";

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final Pattern FIRST = Pattern.compile("((?:n|y|p=tls-server-end-point),,)(n=[^,]*,r=([^,]+).*)");
    private static final Pattern FINAL = Pattern.compile("(c=([^,]+),r=([^,]+).*),p=([A-Za-z0-9+/]{43}=)");
    private static final LoadingCache<String, ScramKeys> KEYS =
            Caffeine.newBuilder().maximumSize(8).build(ScramKeys::of);

    private final String channel;
    private final String clientFirst;
    private final String nonce;

    /** @param binding what identifies the TLS connection, if we offer to bind the login to it */
    Scram(String mechanism, String clientFirstMessage, byte @Nullable [] binding) {
        Matcher first = match(FIRST, clientFirstMessage);
        String header = first.group(1);
        boolean bound = header.startsWith("p");
        // 'y' says that the client saw no offer to bind. If we made one, somebody has removed it.
        if (!mechanisms(binding).contains(mechanism)
                || bound != mechanism.equals(BOUND_MECHANISM)
                || (binding != null && header.startsWith("y"))) {
            throw new QueryException(QueryException.PROTOCOL_VIOLATION, "unsupported SASL mechanism");
        }
        ByteArrayOutputStream expected = new ByteArrayOutputStream();
        expected.writeBytes(header.getBytes(UTF_8));
        if (bound && binding != null) {
            expected.writeBytes(binding);
        }
        channel = base64(expected.toByteArray());
        clientFirst = first.group(2);
        byte[] random = new byte[18];
        RANDOM.nextBytes(random);
        nonce = first.group(3) + base64(random);
    }

    static List<String> mechanisms(byte @Nullable [] binding) {
        return binding == null ? List.of(MECHANISM) : List.of(BOUND_MECHANISM, MECHANISM);
    }

    String challenge() {
        return "r=" + nonce + ",s=" + ScramKeys.SALT + ",i=" + ScramKeys.ITERATIONS;
    }

    /** The server's final message, if the client has proved that it knows one of the passwords. */
    Optional<String> verify(String clientFinalMessage, List<String> secrets) {
        Matcher last = match(FINAL, clientFinalMessage);
        if (!last.group(2).equals(channel) || !last.group(3).equals(nonce)) {
            return Optional.empty();
        }
        byte[] proof = Base64.getDecoder().decode(last.group(4));
        String transcript = clientFirst + "," + challenge() + "," + last.group(1);
        return secrets.stream()
                .map(KEYS::get)
                .filter(keys -> keys.accepts(proof, transcript))
                .findFirst()
                .map(keys -> "v=" + keys.sign(transcript));
    }

    private static Matcher match(Pattern pattern, String message) {
        Matcher matcher = pattern.matcher(message);
        if (!matcher.matches()) {
            throw new QueryException(QueryException.PROTOCOL_VIOLATION, "malformed SCRAM message");
        }
        return matcher;
    }

    private static String base64(byte[] bytes) {
        return Base64.getEncoder().encodeToString(bytes);
    }
}
