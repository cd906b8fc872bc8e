package io.shardline.lifecycle.cluster;

import io.shardline.catalog.GatewayTls;
import io.shardline.support.ShardlineException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import org.postgresql.jdbc.SslMode;
import org.postgresql.util.PSQLException;

/** The libpq options that secure the coordinator's connections to gateways and shards. */
final class TlsOptions {
    private static final String DEFAULT_FACTORY = "org.postgresql.ssl.LibPQFactory";
    private static final String SYSTEM_FACTORY = "org.postgresql.ssl.DefaultJavaSSLFactory";
    private static final String TRUSTING_FACTORY = "org.postgresql.ssl.NonValidatingFactory";

    private TlsOptions() {}

    /** One setting has to serve for all nodes, so the strictest decides. */
    static Map<String, String> forGateways(List<GatewayTls> nodes, Map<String, String> overrides) {
        if (nodes.stream().allMatch(GatewayTls.OPTIONAL::equals) || "disable".equals(overrides.get("sslmode"))) {
            return Map.of("sslmode", "disable");
        }
        Map<String, String> options = new HashMap<>(Map.of("sslmode", "require"));
        if (!nodes.contains(GatewayTls.CONFIGURED)) {
            // Nobody vouches for these certificates, so the password has to.
            options.put("channel_binding", "require");
        }
        if (!nodes.stream().allMatch(GatewayTls.CONFIGURED::equals) && !overrides.containsKey("sslmode")) {
            // If libpq finds a root certificate in its default place, it checks the chain even under "require".
            options.put("sslrootcert", "/nonexistent");
        }
        return options;
    }

    /** At least as strict as pgjdbc is with these parameters of a URL. */
    static Map<String, String> forShard(Properties url, long coordinatorVersion) {
        Map<String, String> options = new HashMap<>();
        SslMode mode = modeOf(url);
        if (mode != SslMode.PREFER) {
            options.put("sslmode", mode.value);
        }
        // Under "require", pgjdbc ignores the file and libpq would not.
        if (mode.verifyCertificate()) {
            copy(url, "sslrootcert", options);
        }
        if (mode.verifyPeerName()
                && SYSTEM_FACTORY.equals(url.getProperty("sslfactory"))
                && coordinatorVersion >= 160000) {
            options.put("sslrootcert", "system");
        }
        // libpq cannot read a PKCS #12 store.
        if (!url.getProperty("sslkey", "").matches(".*\\.(p12|pfx)")) {
            copy(url, "sslcert", options);
            copy(url, "sslkey", options);
        }
        Map.of("channelBinding", "channel_binding", "gssEncMode", "gssencmode").forEach((jdbc, libpq) -> {
            if (url.getProperty(jdbc, "").toLowerCase(Locale.ROOT).equals("require")) {
                options.put(libpq, "require");
            }
        });
        if (coordinatorVersion >= 160000 && url.getProperty("requireAuth") != null) {
            options.put("require_auth", url.getProperty("requireAuth"));
        }
        return options;
    }

    /** A factory other than the default checks the chain, or does not, whatever the mode. */
    private static SslMode modeOf(Properties url) {
        SslMode mode;
        try {
            mode = SslMode.of(url);
        } catch (PSQLException e) {
            throw ShardlineException.Kind.BAD_INPUT.error(
                    "A shard's url has the unknown sslmode " + url.getProperty("sslmode"),
                    "Use disable, allow, prefer, require, verify-ca or verify-full");
        }
        String factory = url.getProperty("sslfactory", DEFAULT_FACTORY);
        if (factory.equals(DEFAULT_FACTORY) || !mode.requireEncryption()) {
            return mode;
        }
        if (factory.equals(TRUSTING_FACTORY)) {
            return SslMode.REQUIRE;
        }
        return mode.verifyPeerName() ? mode : SslMode.VERIFY_CA;
    }

    private static void copy(Properties url, String name, Map<String, String> options) {
        String value = url.getProperty(name, "");
        if (!value.isEmpty()) {
            options.put(name, value);
        }
    }
}
