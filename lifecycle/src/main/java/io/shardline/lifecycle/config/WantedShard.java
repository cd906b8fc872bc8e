package io.shardline.lifecycle.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.shardline.catalog.Segment;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.support.ShardlineException.Kind;
import io.shardline.table.shard.ShardSettings;
import java.net.URLEncoder;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.postgresql.Driver;

/**
 * What the catalog says about a shard. It holds no secret.
 *
 * @param address the JDBC URL without its parameters
 * @param parameters those of the URL's parameters that decide how the coordinator secures its connections
 */
public record WantedShard(
        String name, String address, String parameters, String user, int weight, Map<String, String> serverOptions) {
    private static final List<String> SHARED_PARAMETERS = List.of(
            "ssl",
            "sslmode",
            "sslfactory",
            "sslrootcert",
            "sslcert",
            "sslkey",
            "channelBinding",
            "gssEncMode",
            "requireAuth");

    /** The driver lets these parameters override the URL's address. */
    private static final Pattern ADDRESS_PARAMETER = Pattern.compile("(?i)(pg)?(host|port|dbname)=.*");

    public static WantedShard of(ShardSettings shard) {
        String user = shard.endpoint().user();
        if (shard.name().equals(Segment.LOCAL)) {
            return new WantedShard(shard.name(), "", "", "", shard.weight(), Map.of());
        }
        Properties url = Driver.parseURL(shard.endpoint().url(), null);
        if (url == null || url.getProperty("PGHOST", "").contains("@")) {
            throw Kind.BAD_INPUT.error(
                    "The url of shard " + shard.name() + " is not valid",
                    "Write it as jdbc:postgresql://host:5432/database");
        }
        String parameters = SHARED_PARAMETERS.stream()
                .filter(url::containsKey)
                .map(name -> name + "=" + URLEncoder.encode(url.getProperty(name), UTF_8))
                .collect(joining("&"));
        return new WantedShard(shard.name(), addressOf(url), parameters, user, shard.weight(), shard.serverOptions());
    }

    public boolean isLocal() {
        return name.equals(Segment.LOCAL);
    }

    public String url() {
        return parameters.isEmpty() ? address : address + "?" + parameters;
    }

    public WantedShard at(String otherAddress) {
        return new WantedShard(name, otherAddress, parameters, user, weight, serverOptions);
    }

    /** This address, with a node's own login and URL parameters. */
    public Endpoint reachedWith(Endpoint own) {
        String kept = Stream.of(own.url().replaceFirst("^[^?]*\\??", "").split("&", -1))
                .filter(parameter -> !ADDRESS_PARAMETER.matcher(parameter).matches())
                .collect(joining("&"));
        return new Endpoint(kept.isEmpty() ? address : address + "?" + kept, own.user(), own.password());
    }

    private static String addressOf(Properties url) {
        String[] hosts = url.getProperty("PGHOST", "").split(",", -1);
        String[] ports = url.getProperty("PGPORT", "").split(",", -1);
        String servers = IntStream.range(0, hosts.length)
                .mapToObj(i -> hosts[i] + ":" + ports[i])
                .collect(joining(","));
        return "jdbc:postgresql://" + servers + "/" + URLEncoder.encode(url.getProperty("PGDBNAME", ""), UTF_8);
    }
}
