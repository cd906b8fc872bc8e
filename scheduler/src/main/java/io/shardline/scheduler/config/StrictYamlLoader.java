package io.shardline.scheduler.config;

import io.shardline.support.ShardlineException;
import java.io.IOException;
import java.io.StringReader;
import java.lang.reflect.RecordComponent;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.env.OriginTrackedMapPropertySource;
import org.springframework.boot.env.PropertySourceLoader;
import org.springframework.boot.origin.OriginTrackedValue;
import org.springframework.core.Ordered;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.Order;
import org.springframework.core.env.PropertySource;
import org.springframework.core.io.Resource;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * Takes the place of Boot's YAML loader, which turns a password of 007 into 7 and quotes a faulty line with any secret
 * in it. This one also refuses the keys that {@link ConfigProperties} does not have.
 */
@Order(Ordered.HIGHEST_PRECEDENCE)
public final class StrictYamlLoader implements PropertySourceLoader {
    /** Boot reads what is below these keys, and we do not check it. */
    private static final Map<Class<?>, List<String>> BOOT_KEYS = Map.of(
            ConfigProperties.class, List.of("logging", "management", "spring", "info"),
            ConfigProperties.Server.class,
                    List.of(("ssl servlet tomcat compression http2 shutdown server-header mime-mappings"
                                    + " forward-headers-strategy max-http-request-header-size")
                            .split(" ", -1)));

    @Override
    public String[] getFileExtensions() {
        return new String[] {"yaml", "yml"};
    }

    @Override
    public List<PropertySource<?>> load(String name, Resource resource) throws IOException {
        Path file = resource.getFile().toPath();
        LoaderOptions options = new LoaderOptions();
        options.setMergeOnCompose(true);
        options.setMaxAliasesForCollections(1000);
        List<PropertySource<?>> documents = new ArrayList<>();
        try {
            for (Node root : new Yaml(options).composeAll(new StringReader(TextFile.read(file)))) {
                Map<String, Object> properties = new LinkedHashMap<>();
                new Key("", "the file", new Place(file, 1), properties)
                        .add(root, ResolvableType.forClass(ConfigProperties.class));
                documents.add(new OriginTrackedMapPropertySource(name + " #" + documents.size(), properties, true));
            }
        } catch (MarkedYAMLException e) {
            throw new Place(file, e.getProblemMark().getLine() + 1)
                    .error(
                            "this is not valid YAML: " + e.getProblem(),
                            "Indent with spaces, and put quotes around values that hold ${...}, a colon or a #");
        } catch (YAMLException e) {
            throw new Place(file, 1).error("this is not valid YAML: " + e.getMessage(), "Save it as plain UTF-8 text");
        }
        return documents;
    }

    /** A position in the document, with its full property name and the short name that errors use. */
    private record Key(String name, String label, Place place, Map<String, Object> properties) {
        void add(Node node, ResolvableType type) {
            boolean unchecked = type.equals(ResolvableType.NONE);
            if (node.getTag().equals(Tag.NULL)) {
                return;
            }
            if (type.toClass() == List.class || (unchecked && node instanceof SequenceNode)) {
                addItems(node instanceof SequenceNode list ? list.getValue() : List.of(node), type.getGeneric(0));
            } else if (type.toClass().getNestHost() == ConfigProperties.class
                    || type.toClass() == Map.class
                    || (unchecked && node instanceof MappingNode)) {
                addEntries(node, type);
            } else {
                // Boot writes a default as ${NAME:default}, and a plain ${ with a backslash.
                put(unchecked ? text(node).replaceAll("(\\$\\{\\w+:)-", "$1").replace("$${", "\\${") : text(node));
            }
        }

        private void addItems(List<Node> items, ResolvableType type) {
            if (items.isEmpty()) {
                put("");
            }
            for (int index = 0; index < items.size(); index++) {
                Node item = items.get(index);
                if (type.toClass() == List.class && items.size() > 1 && !(item instanceof SequenceNode)) {
                    throw error(
                            "is ambiguous", "Write [[a, b]] for one key of two columns, or [[a], [b]] for two keys");
                }
                child("[" + index + "]", label, item).addElement(item, type);
            }
        }

        /** The binder would skip an entry without keys, such as the shard {@code local}, so its first key is preset. */
        private void addElement(Node node, ResolvableType type) {
            if (type.toClass().isRecord()) {
                child("." + type.toClass().getRecordComponents()[0].getName(), label, node)
                        .put("");
            }
            add(node, type);
        }

        private void addEntries(Node node, ResolvableType type) {
            if (!(node instanceof MappingNode mapping)) {
                throw error("must hold keys with values", "Check its indentation, and put a space after each colon");
            }
            Map<String, Place> seen = new HashMap<>();
            for (NodeTuple entry : mapping.getValue()) {
                String key = child("", "a key", entry.getKeyNode()).text(entry.getKeyNode());
                Key here = child("", key, entry.getKeyNode());
                Place earlier = seen.put(key, here.place);
                if (earlier != null) {
                    throw here.error("is also on line " + earlier.line(), "Remove one of the two");
                }
                addEntry(key, entry, type);
            }
        }

        /** A key may be a path, as in {@code logging.level.root}. Brackets keep a map's key exactly as it is written. */
        private void addEntry(String key, NodeTuple entry, ResolvableType type) {
            if (type.toClass() == Map.class) {
                child("[" + key + "]", key, entry.getKeyNode()).addElement(entry.getValueNode(), type.getGeneric(1));
                return;
            }
            String[] path = type.toClass().isRecord() ? key.split("\\.", 2) : new String[] {key};
            Key child =
                    child(name.isEmpty() || key.startsWith("[") ? path[0] : "." + path[0], path[0], entry.getKeyNode());
            ResolvableType childType = type.equals(ResolvableType.NONE) ? type : typeOf(child, type.toClass());
            if (path.length == 1) {
                child.add(entry.getValueNode(), childType);
            } else {
                child.addEntry(path[1], entry, childType);
            }
        }

        private ResolvableType typeOf(Key child, Class<?> section) {
            Map<String, ResolvableType> known = new LinkedHashMap<>();
            for (RecordComponent component :
                    section.isRecord() ? section.getRecordComponents() : new RecordComponent[0]) {
                known.put(
                        DataObjectPropertyName.toDashedForm(component.getName()),
                        ResolvableType.forType(component.getGenericType()));
            }
            BOOT_KEYS.getOrDefault(section, List.of()).forEach(key -> known.put(key, ResolvableType.NONE));
            ResolvableType type = known.get(child.label);
            if (type != null) {
                return type;
            }
            // A colon without a space makes the value part of the key, and the value may be a password.
            String shown = child.label.replaceFirst("(?s)[:=].*", ":...");
            throw child.place.error(
                    "unknown key '" + shown + "' in " + label,
                    shown.equals(child.label)
                            ? "The keys here are " + String.join(", ", known.keySet())
                            : "Put a colon and a plain space after the key");
        }

        private String text(Node node) {
            if (node instanceof ScalarNode scalar) {
                return scalar.getValue();
            }
            throw error("must be a single value", "Put it in quotes if it holds brackets or braces");
        }

        private void put(String text) {
            properties.put(name, OriginTrackedValue.of(text, place));
        }

        private Key child(String suffix, String label, Node position) {
            return new Key(
                    name + suffix,
                    label,
                    new Place(place.file(), position.getStartMark().getLine() + 1),
                    properties);
        }

        private ShardlineException error(String cause, String remedy) {
            return place.error(label + " " + cause, remedy);
        }
    }
}
