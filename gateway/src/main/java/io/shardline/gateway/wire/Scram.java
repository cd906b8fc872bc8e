package io.shardline.gateway.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import io.shardline.gateway.sql.QueryException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.text.Normalizer;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;

/** The server's side of one SCRAM-SHA-256 exchange (RFC 5802 and 7677), without channel binding. */
final class Scram {
    static final String MECHANISM = "SCRAM-SHA-256";

    private static final int ITERATIONS = 4096;
    private static final SecureRandom RANDOM = new SecureRandom();
    // 'y' says that the client could bind the channel, but sees that we do not offer to.
    private static final Pattern FIRST = Pattern.compile("([ny],,)(n=[^,]*,r=([^,]+).*)");
    private static final Pattern FINAL = Pattern.compile("(c=([^,]+),r=([^,]+).*),p=([A-Za-z0-9+/]{43}=)");

    // One salt for the process, as PostgreSQL has one for a role, so that a login need not stretch the password anew.
    private static final byte[] SALT = random(16);
    private static final LoadingCache<String, byte[]> SALTED =
            Caffeine.newBuilder().maximumSize(8).build(Scram::salted);

    private final String header;
    private final String clientFirst;
    private final String nonce;

    Scram(String clientFirstMessage) {
        Matcher first = match(FIRST, clientFirstMessage);
        header = first.group(1);
        clientFirst = first.group(2);
        nonce = first.group(3) + base64(random(18));
    }

    String challenge() {
        return "r=" + nonce + ",s=" + base64(SALT) + ",i=" + ITERATIONS;
    }

    /** The server's final message, if the client has proved that it knows one of the passwords. */
    Optional<String> verify(String clientFinalMessage, List<String> passwords) {
        Matcher last = match(FINAL, clientFinalMessage);
        if (!last.group(2).equals(base64(header.getBytes(UTF_8)))
                || !last.group(3).equals(nonce)) {
            return Optional.empty();
        }
        byte[] proof = Base64.getDecoder().decode(last.group(4));
        String transcript = clientFirst + "," + challenge() + "," + last.group(1);
        try {
            for (String password : passwords) {
                byte[] salted = SALTED.get(password);
                byte[] clientKey = hmac(salted, "Client Key");
                byte[] expected = hmac(MessageDigest.getInstance("SHA-256").digest(clientKey), transcript);
                for (int i = 0; i < expected.length; i++) {
                    expected[i] ^= clientKey[i];
                }
                if (MessageDigest.isEqual(expected, proof)) {
                    return Optional.of("v=" + base64(hmac(hmac(salted, "Server Key"), transcript)));
                }
            }
            return Optional.empty();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JDK lacks SHA-256", e);
        }
    }

    private static byte[] salted(String password) throws GeneralSecurityException {
        char[] prepared = Normalizer.normalize(password, Normalizer.Form.NFKC).toCharArray();
        return SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
                .generateSecret(new PBEKeySpec(prepared, SALT, ITERATIONS, 256))
                .getEncoded();
    }

    private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        return mac.doFinal(text.getBytes(UTF_8));
    }

    private static Matcher match(Pattern pattern, String message) {
        Matcher matcher = pattern.matcher(message);
        if (!matcher.matches()) {
            throw new QueryException(QueryException.PROTOCOL_VIOLATION, "malformed SCRAM message");
        }
        return matcher;
    }

    private static byte[] random(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    private static String base64(byte[] bytes) {
        return Base64.getEncoder().encodeToString(bytes);
    }
}
