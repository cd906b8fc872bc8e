package io.shardline.scheduler.config;

import io.shardline.support.ShardlineException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * A YAML node that knows where it stands. Scalars are read as the text that was written, so that YAML's own typing
 * cannot turn a password of 007 into 7 or a shard named no into false.
 */
record Value(Node node, String key, Place place, Map<String, String> environment) {
    private static final Pattern VARIABLE = Pattern.compile("\\$(\\$)?\\{([A-Za-z_]\\w*)(?::-?([^}]*))?}");

    ShardlineException error(String cause, String remedy) {
        return place.error(key + " " + cause, remedy);
    }

    boolean isEmpty() {
        return node.getTag().equals(Tag.NULL);
    }

    boolean isList() {
        return node instanceof SequenceNode;
    }

    /** The scalar, with {@code ${NAME}} and {@code ${NAME:-default}} filled in from the environment. */
    String text() {
        if (!(node instanceof ScalarNode scalar)) {
            throw error("must be a single value", "Put it in quotes if it holds brackets or braces");
        }
        return VARIABLE.matcher(scalar.getValue()).replaceAll(variable -> {
            if (variable.group(1) != null) {
                return Matcher.quoteReplacement(variable.group().substring(1));
            }
            String value = environment.getOrDefault(variable.group(2), variable.group(3));
            if (value == null) {
                throw error("needs the environment variable " + variable.group(2), "Set it");
            }
            return Matcher.quoteReplacement(value);
        });
    }

    /** Not for secrets: an error shows the text. */
    <T> T as(Function<String, T> parser) {
        String text = text();
        try {
            return parser.apply(text);
        } catch (IllegalArgumentException e) {
            String remedy = String.valueOf(e.getMessage());
            throw error("cannot be '" + text + "'", Character.toUpperCase(remedy.charAt(0)) + remedy.substring(1));
        }
    }

    int number(int min, int max) {
        return as(text -> {
            long number = text.strip().matches("\\d{1,10}") ? Long.parseLong(text.strip()) : -1;
            if (number < min || number > max) {
                throw new IllegalArgumentException("Write a whole number from " + min + " to " + max);
            }
            return (int) number;
        });
    }

    String oneOf(List<String> choices) {
        return as(text -> {
            if (!choices.contains(text)) {
                throw new IllegalArgumentException("Write one of " + String.join(", ", choices));
            }
            return text;
        });
    }

    /** A relative path starts at the configuration's folder. */
    Path path() {
        return as(text -> {
            if (text.isBlank() || text.startsWith("~")) {
                throw new IllegalArgumentException("Write a path in full, or relative to this file");
            }
            return place.file().toAbsolutePath().resolveSibling(text).normalize();
        });
    }

    /** One value counts as a list of one. */
    List<Value> list() {
        if (!(node instanceof SequenceNode sequence)) {
            return List.of(this);
        }
        return sequence.getValue().stream().map(item -> child(item, key, item)).toList();
    }

    Map<String, Value> entries() {
        Map<String, Value> entries = new LinkedHashMap<>();
        if (isEmpty()) {
            return entries;
        }
        if (!(node instanceof MappingNode mapping)) {
            throw error("must hold keys with values", "Check its indentation, and put a space after each colon");
        }
        for (NodeTuple entry : mapping.getValue()) {
            String name = child(entry.getKeyNode(), "a key", entry.getKeyNode()).text();
            Value value = child(entry.getValueNode(), name, entry.getKeyNode());
            Value earlier = entries.put(name, value);
            if (earlier != null) {
                throw value.error("is also on line " + earlier.place.line(), "Remove one of the two");
            }
        }
        return entries;
    }

    Section section(String... keys) {
        return new Section(this, List.of(keys));
    }

    private Value child(Node value, String name, Node position) {
        return new Value(
                value, name, new Place(place.file(), position.getStartMark().getLine() + 1), environment);
    }
}
