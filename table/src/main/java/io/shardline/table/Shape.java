package io.shardline.table;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A managed table's schema at one version.
 *
 * @param remote what its shard tables look like
 * @param unproven NOT NULLs and checks of the root that stored rows have not been tested against
 */
public record Shape(
        KeyType keyType,
        int keyId,
        List<Column> columns,
        RelationDefinition remote,
        List<Rule> unproven,
        List<ValueSpelling> spellings) {
    public Shape {
        // A shape that was recorded before migration 5 has none.
        spellings = Objects.requireNonNullElse(spellings, List.of());
    }

    /** The NOT NULL of a column, or with column id 0 the named check. */
    public record Rule(int columnId, String check) {}

    public Column key() {
        return column(keyId).orElseThrow();
    }

    public Optional<Column> column(int id) {
        return columns.stream().filter(column -> column.id() == id).findFirst();
    }

    public Optional<Column> named(String name) {
        return columns.stream().filter(column -> column.name().equals(name)).findFirst();
    }

    /** The name that foreign tables ask for. One that no server has keeps values that would read wrongly from being read. */
    public String pinnedName(Column column) {
        return spellings.stream().anyMatch(spelling -> spelling.passedOn() && spelling.columnId() == column.id())
                ? "(its type was changed; run shardline doctor)"
                : column.remoteName();
    }

    /** The columns that files hold. */
    public List<Column> stored() {
        return columns.stream()
                .filter(column -> column.generation() != Column.Generation.VIRTUAL)
                .toList();
    }

    /** The columns that a load gives values for. */
    public List<Column> writable() {
        return columns.stream()
                .filter(column -> column.generation() == Column.Generation.NONE)
                .toList();
    }

    /** The rules that the root declares to hold for every row. */
    public List<Rule> rules() {
        return Stream.concat(
                        columns.stream()
                                .filter(column -> remote.field(column.remoteName())
                                        .orElseThrow()
                                        .notNull())
                                .map(column -> new Rule(column.id(), "")),
                        remote.checks().stream()
                                .filter(RelationDefinition.Check::valid)
                                .map(check -> new Rule(0, check.name())))
                .toList();
    }

    public Shape with(RelationDefinition newRemote, List<Rule> newUnproven) {
        return new Shape(keyType, keyId, columns, newRemote, newUnproven, spellings);
    }

    /** For a restored database, whose types are all new. */
    public Shape withoutSpellings() {
        return new Shape(keyType, keyId, columns, remote, unproven, List.of());
    }
}
