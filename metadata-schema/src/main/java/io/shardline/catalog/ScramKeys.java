package io.shardline.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.text.Normalizer;
import java.util.Base64;
import javax.crypto.Mac;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;

/** What a server keeps of a password for SCRAM-SHA-256: enough to check a login, and not enough to make one. */
public final class ScramKeys {
    public static final int ITERATIONS = 4096;

    /** One exchange has one salt, and must serve for two passwords. They are random, so a fixed salt loses nothing. */
    public static final String SALT = base64("shardline gateway".getBytes(UTF_8));

    /** How the text of the keys starts, in PostgreSQL's own form. */
    static final String PREFIX = "SCRAM-SHA-256$" + ITERATIONS + ":" + SALT + "$";

    private final byte[] storedKey;
    private final byte[] serverKey;

    private ScramKeys(byte[] storedKey, byte[] serverKey) {
        this.storedKey = storedKey;
        this.serverKey = serverKey;
    }

    /** From a password, or from the {@link #text} of its keys. */
    public static ScramKeys of(String secret) {
        if (secret.startsWith(PREFIX)) {
            String[] keys = secret.substring(PREFIX.length()).split(":", 2);
            return new ScramKeys(
                    Base64.getDecoder().decode(keys[0]), Base64.getDecoder().decode(keys[1]));
        }
        byte[] salted = stretch(secret);
        return new ScramKeys(sha256(hmac(salted, "Client Key")), hmac(salted, "Server Key"));
    }

    public String text() {
        return PREFIX + base64(storedKey) + ":" + base64(serverKey);
    }

    /** Whether the client's proof over the exchange shows that it knows the password. */
    public boolean accepts(byte[] proof, String transcript) {
        byte[] clientKey = hmac(storedKey, transcript);
        for (int i = 0; i < clientKey.length; i++) {
            clientKey[i] ^= proof[i];
        }
        return MessageDigest.isEqual(sha256(clientKey), storedKey);
    }

    /** The server's own proof. */
    public String sign(String transcript) {
        return base64(hmac(serverKey, transcript));
    }

    private static byte[] stretch(String password) {
        char[] prepared = Normalizer.normalize(password, Normalizer.Form.NFKC).toCharArray();
        try {
            return SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
                    .generateSecret(new PBEKeySpec(prepared, Base64.getDecoder().decode(SALT), ITERATIONS, 256))
                    .getEncoded();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static byte[] hmac(byte[] key, String text) {
        try {
            Mac mac = Mac.getInstance("HmacSHA256");
            mac.init(new SecretKeySpec(key, "HmacSHA256"));
            return mac.doFinal(text.getBytes(UTF_8));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static byte[] sha256(byte[] bytes) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(bytes);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static String base64(byte[] bytes) {
        return Base64.getEncoder().encodeToString(bytes);
    }
}
