package io.shardline.scheduler.config;

import static java.util.Objects.requireNonNull;

import io.shardline.support.ShardlineException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.yaml.snakeyaml.DumperOptions.ScalarStyle;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.Tag;

/** A YAML mapping with a fixed set of keys. A key without a value counts as absent. */
final class Section {
    private final Value self;
    private final Map<String, Value> entries;

    Section(Value self, List<String> keys) {
        this.self = self;
        this.entries = self.entries();
        entries.forEach((key, value) -> {
            if (!keys.contains(key)) {
                // A colon without a space makes the value part of the key, and the value may be a password.
                String shown = key.replaceFirst("(?s)[:=].*", ":...");
                throw value.place()
                        .error(
                                "unknown key '" + shown + "' in " + self.key(),
                                shown.equals(key)
                                        ? "The keys here are " + String.join(", ", keys)
                                        : "Put a colon and a plain space after the key");
            }
        });
    }

    Place place() {
        return self.place();
    }

    ShardlineException error(String cause, String remedy) {
        return self.error(cause, remedy);
    }

    Optional<Value> get(String key) {
        return Optional.ofNullable(entries.get(key)).filter(value -> !value.isEmpty());
    }

    Value required(String key) {
        return get(key).orElseThrow(() -> error("has no " + key, "Add it"));
    }

    /** An absent section reads as an empty one. */
    Section section(String key, String... keys) {
        ScalarNode nothing = new ScalarNode(Tag.NULL, "", null, null, ScalarStyle.PLAIN);
        return get(key).orElseGet(() -> new Value(nothing, key, self.place(), self.environment()))
                .section(keys);
    }

    Optional<String> text(String key) {
        return get(key).map(Value::text);
    }

    int number(String key, int otherwise, int min, int max) {
        return get(key).map(value -> value.number(min, max)).orElse(otherwise);
    }

    Duration duration(String key, String otherwise, String least) {
        Duration length = get(key).map(value -> value.as(Units::duration)).orElse(Units.duration(otherwise));
        if (length.compareTo(Units.duration(least)) < 0) {
            throw required(key).error("is too short", "Write at least " + least);
        }
        return length;
    }

    long bytes(String key, String otherwise, String least) {
        long bytes = get(key).map(value -> value.as(Units::bytes)).orElse(Units.bytes(otherwise));
        if (bytes < Units.bytes(least)) {
            throw required(key).error("is too small", "Write at least " + least);
        }
        return bytes;
    }

    List<Value> list(String key) {
        return get(key).map(Value::list).orElse(List.of());
    }

    Map<String, String> texts(String key) {
        Map<String, String> texts = new LinkedHashMap<>();
        get(key).ifPresent(map -> map.entries().forEach((name, value) -> texts.put(name, value.text())));
        return texts;
    }

    /** Reads a secret once, so that a missing variable or file is reported now. */
    static Supplier<String> checked(Supplier<String> secret) {
        requireNonNull(secret.get());
        return secret;
    }

    /** The value of {@code key}, or the content of the file in {@code key-file}, which is read anew at each use. */
    Optional<Supplier<String>> secret(String key) {
        Optional<Value> file = get(key + "-file");
        if (file.isEmpty()) {
            return get(key).map(value -> value::text);
        }
        if (get(key).isPresent()) {
            throw file.get().error("and " + key + " are both given", "Remove one of the two");
        }
        Path path = file.get().path();
        return Optional.of(() -> TextFile.read(path).replaceFirst("\\R+\\z", ""));
    }
}
