package io.shardline.scheduler.config;

import static io.shardline.catalog.Segment.LOCAL;

import io.shardline.archiver.store.S3Settings;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.lifecycle.config.ArchiveSettings;
import io.shardline.lifecycle.config.GatewaySettings;
import io.shardline.lifecycle.config.NodeSettings;
import io.shardline.lifecycle.config.Settings;
import io.shardline.lifecycle.policy.TablePolicy;
import io.shardline.table.shard.ShardSettings;
import java.io.StringReader;
import java.net.InetAddress;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.Node;

/** The keys of the configuration file and their defaults. */
final class ConfigReader {

    private static final String LOOPBACK = "127.0.0.1";
    private static final Pattern S3_URL = Pattern.compile("s3://([^/\\s]+)/*(.*?)/*");

    private ConfigReader() {}

    static Config read(Path file, Map<String, String> environment) {
        Section top =
                new Value(parse(file), "the file", new Place(file, 1), environment).section("shardline", "server");
        Section root = top.required("shardline")
                .section(
                        "coordinator",
                        "shards",
                        "archive",
                        "gateway",
                        "node",
                        "ingest",
                        "tables",
                        "crontab",
                        "lock-timeout",
                        "max-lock-timeout",
                        "api-token",
                        "api-token-file",
                        "read-token",
                        "read-token-file",
                        "log-format");
        Section login = root.required("coordinator").section("url", "user", "password", "password-file");
        Endpoint coordinator = endpoint(login, null);
        List<ShardSettings> shards = shards(root, coordinator);
        List<String> shardNames =
                new ArrayList<>(shards.stream().map(ShardSettings::name).toList());
        if (!shardNames.contains(LOCAL)) {
            shardNames.add(LOCAL);
        }

        List<TablePolicy> tables = new ArrayList<>();
        Map<String, Place> places = new LinkedHashMap<>();
        for (Value entry : root.list("tables")) {
            TablePolicy table = TableReader.read(entry, shardNames);
            TableName.find(table.name(), places.keySet()).map(places::get).ifPresent(earlier -> {
                throw entry.place().error(table.name() + " is also on line " + earlier.line(), "Remove one of the two");
            });
            places.put(table.name(), entry.place());
            tables.add(table);
        }

        Duration lockTimeout = root.duration("lock-timeout", "100ms", "1ms");
        String atLeast = lockTimeout.toMillis() + "ms";
        Settings settings = new Settings(
                coordinator,
                shards,
                archive(root),
                gateway(root),
                node(root, shardNames),
                lockTimeout,
                root.duration("max-lock-timeout", atLeast, atLeast),
                tables);
        boolean json = root.get("log-format")
                .filter(format -> format.oneOf(List.of("text", "json")).equals("json"))
                .isPresent();
        return new Config(
                settings, http(top, root), root.get("crontab").map(Value::path).orElse(null), json, places);
    }

    private static Node parse(Path file) {
        LoaderOptions options = new LoaderOptions();
        options.setMergeOnCompose(true);
        options.setMaxAliasesForCollections(1000);
        Node node;
        try {
            node = new Yaml(options).compose(new StringReader(TextFile.read(file)));
        } catch (MarkedYAMLException e) {
            // The exception's own message quotes the line, which may hold a password.
            throw new Place(file, e.getProblemMark().getLine() + 1)
                    .error(
                            "this is not valid YAML: " + e.getProblem(),
                            "Indent with spaces, and put quotes around values that hold ${...}, a colon or a #");
        } catch (YAMLException e) {
            throw new Place(file, 1).error("this is not valid YAML: " + e.getMessage(), "Save it as plain UTF-8 text");
        }
        if (node == null) {
            throw new Place(file, 1).error("the file is empty", "Start from the output of: shardline example");
        }
        return node;
    }

    /** A shard logs in as the coordinator does unless it says otherwise. */
    private static Endpoint endpoint(Section section, @Nullable Endpoint coordinator) {
        Value written = section.required("url");
        String url = written.text().strip().replaceFirst("^postgres(ql)?://", "jdbc:postgresql://");
        if (!url.matches("jdbc:postgresql://[^/?@\\s]+/[^/?\\s]+(\\?\\S*)?")) {
            throw written.error(
                    "must look like jdbc:postgresql://host:5432/database",
                    "Give user and password as keys of their own");
        }
        Optional<Supplier<String>> password = section.secret("password").map(Section::checked);
        return coordinator == null
                ? new Endpoint(url, section.required("user").text(), password.orElse(() -> ""))
                : new Endpoint(
                        url, section.text("user").orElse(coordinator.user()), password.orElse(coordinator.password()));
    }

    private static List<ShardSettings> shards(Section root, Endpoint coordinator) {
        List<ShardSettings> shards = new ArrayList<>();
        root.get("shards").map(Value::entries).orElse(Map.of()).forEach((name, value) -> {
            if (!name.matches("[a-zA-Z0-9][\\w-]{0,39}") || name.equals("gateway")) {
                throw value.error("cannot name a shard", "Use up to 40 letters, digits, _ and -, other than 'gateway'");
            }
            boolean local = name.equals(LOCAL);
            Section shard = local
                    ? value.section("weight")
                    : value.section("url", "user", "password", "password-file", "weight", "server-options");
            shards.add(new ShardSettings(
                    name,
                    local ? coordinator : endpoint(shard, coordinator),
                    shard.number("weight", 1, 0, 1000),
                    shard.texts("server-options")));
        });
        if (!shards.isEmpty() && shards.stream().allMatch(shard -> shard.weight() == 0)) {
            throw root.required("shards").error("all have weight 0", "Give one a weight, or add local: {weight: 1}");
        }
        return shards;
    }

    private static ArchiveSettings archive(Section root) {
        Section archive = root.required("archive")
                .section(
                        "store",
                        "s3",
                        "drop-source-after",
                        "delete-files-after",
                        "workers",
                        "workers-per-shard",
                        "rate-limit");
        Value store = archive.required("store");
        Matcher s3 = S3_URL.matcher(store.text());
        boolean inS3 = s3.matches();
        if (!inS3 && store.text().matches("\\w+:/.*")) {
            throw store.error(
                    "is neither a folder nor s3://bucket/prefix", "Give another provider's address as s3.endpoint");
        }
        if (!inS3 && archive.get("s3").isPresent()) {
            throw archive.required("s3")
                    .error("is given, but the store is a folder", "Write store: s3://bucket/prefix");
        }
        return new ArchiveSettings(
                inS3 ? null : store.path(),
                inS3 ? s3(archive, s3.group(1), s3.group(2)) : null,
                archive.duration("drop-source-after", "1h", "0s"),
                archive.duration("delete-files-after", "7d", "0s"),
                archive.number("workers", 2, 1, 64),
                archive.number("workers-per-shard", 2, 1, 64),
                archive.bytes("rate-limit", "0B", "0B"));
    }

    private static S3Settings s3(Section archive, String bucket, String prefix) {
        Section s3 = archive.section(
                "s3",
                "endpoint",
                "path-style",
                "region",
                "access-key",
                "access-key-file",
                "secret-key",
                "secret-key-file",
                "cache-folder",
                "cache-size");
        Optional<Supplier<String>> accessKey = s3.secret("access-key").map(Section::checked);
        Optional<Supplier<String>> secretKey = s3.secret("secret-key").map(Section::checked);
        if (accessKey.isPresent() != secretKey.isPresent()) {
            throw s3.error(
                    "has only one of access-key and secret-key", "Give both, or neither to use AWS's usual sources");
        }
        return new S3Settings(
                bucket,
                prefix,
                s3.get("endpoint")
                        .map(value -> value.as(ConfigReader::webAddress))
                        .orElse(null),
                s3.text("region").orElse(null),
                accessKey.orElse(null),
                secretKey.orElse(null),
                folder(s3, "cache-folder", "cache"),
                s3.bytes("cache-size", "10GB", "1MB"),
                s3.get("path-style")
                        .map(value -> value.oneOf(List.of("true", "false")).equals("true"))
                        .orElse(true));
    }

    private static URI webAddress(String text) {
        if (!text.matches("https?://\\S+")) {
            throw new IllegalArgumentException("Write it as https://host:port");
        }
        return URI.create(text);
    }

    private static GatewaySettings gateway(Section root) {
        Section gateway = root.section(
                "gateway",
                "port",
                "advertised-host",
                "bind",
                "server-options",
                "tls",
                "max-connections",
                "max-message-size",
                "memory",
                "temporary-folder",
                "temporary-size",
                "exact-connections");
        String bind =
                gateway.text("bind").or(() -> gateway.text("advertised-host")).orElse(LOOPBACK);
        String advertised =
                gateway.text("advertised-host").orElseGet(() -> bind.matches("0\\.0\\.0\\.0|::") ? hostName() : bind);
        Certificate tls = certificate(gateway);
        return new GatewaySettings(
                bind,
                gateway.number("port", 5439, 0, 65_535),
                advertised,
                gateway.texts("server-options"),
                tls == null ? null : tls.follow(),
                gateway.number("max-connections", 500, 1, 100_000),
                (int) Math.min(gateway.bytes("max-message-size", "64MB", "64kB"), 1 << 30),
                gateway.bytes("memory", "1GB", "64MB"),
                folder(gateway, "temporary-folder", "gateway"),
                gateway.bytes("temporary-size", "20GB", "1MB"),
                gateway.number("exact-connections", 8, 1, 1000));
    }

    private static NodeSettings node(Section root, List<String> shardNames) {
        Section node = root.section("node", "name", "near", "lease", "connections");
        return new NodeSettings(
                node.text("name").orElseGet(ConfigReader::hostName),
                node.list("near").stream().map(shard -> shard.oneOf(shardNames)).toList(),
                node.duration("lease", "15s", "1s"),
                node.number("connections", 16, 4, 1000));
    }

    private static HttpSettings http(Section top, Section root) {
        Section server = top.section("server", "address", "port", "tls");
        return new HttpSettings(
                server.text("address").orElse(LOOPBACK),
                server.number("port", 8080, 0, 65_535),
                certificate(server),
                root.secret("api-token").orElse(null),
                root.secret("read-token").orElse(null),
                ingest(root));
    }

    private static IngestSettings ingest(Section root) {
        Section ingest = root.section("ingest", "token", "token-file", "max-line", "max-requests");
        return new IngestSettings(
                ingest.secret("token").orElse(null),
                (int) Math.min(ingest.bytes("max-line", "16MB", "1kB"), 1 << 30),
                ingest.number("max-requests", 8, 1, 100));
    }

    private static @Nullable Certificate certificate(Section listener) {
        if (listener.get("tls").isEmpty()) {
            return null;
        }
        Section tls = listener.section("tls", "certificate", "private-key");
        Certificate certificate = new Certificate(
                tls.required("certificate").path(), tls.required("private-key").path());
        try {
            certificate.load();
        } catch (IllegalStateException e) {
            throw tls.error("cannot be loaded: " + e.getMessage(), "Give PEM files, and a key without a passphrase");
        }
        return certificate;
    }

    private static Path folder(Section section, String key, String use) {
        return section.get(key)
                .map(Value::path)
                .orElseGet(() -> Path.of(
                        System.getProperty("java.io.tmpdir"),
                        "shardline-" + use + "-" + System.getProperty("user.name")));
    }

    private static String hostName() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException e) {
            return "localhost";
        }
    }
}
