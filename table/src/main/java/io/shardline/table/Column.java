package io.shardline.table;

import static io.shardline.catalog.sql.Quote.ident;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import io.shardline.archiver.ColumnSpec;
import io.shardline.archiver.LabelHistory;
import io.shardline.catalog.Segment;
import io.shardline.support.Json;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A column of a managed table.
 *
 * @param id never reused, unlike the name
 * @param remoteName its name on shards, in the late table and towards the gateway
 * @param type as format_type prints it
 * @param collation qualified and quoted, or null where it is the type's own
 * @param missing the text of its value in rows that are older than the column
 * @param base of a domain over a built-in type
 * @param labels of an enum, an array of one, or a domain over either
 */
public record Column(
        int id,
        String name,
        int attnum,
        String remoteName,
        String type,
        boolean builtin,
        @Nullable String collation,
        Generation generation,
        @Nullable String missing,
        @JsonInclude(JsonInclude.Include.NON_NULL) UnderlyingType.@Nullable Builtin base,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable EnumLabels labels) {

    /** Virtual columns are in no file. */
    public enum Generation {
        NONE,
        STORED,
        VIRTUAL
    }

    private static final int NAME_BYTES = 63;

    /** A column that is neither of a domain nor of an enum. */
    public Column(
            int id,
            String name,
            int attnum,
            String remoteName,
            String type,
            boolean builtin,
            @Nullable String collation,
            Generation generation,
            @Nullable String missing) {
        this(id, name, attnum, remoteName, type, builtin, collation, generation, missing, null, null);
    }

    /** A dropped and re-added name must not bring old values back, so the remote name holds the id. */
    public static String remoteName(String name, int id) {
        return withSuffix(name, "#" + id);
    }

    private static String withSuffix(String name, String suffix) {
        String start = name;
        while (start.getBytes(UTF_8).length + suffix.length() > NAME_BYTES) {
            start = start.substring(0, start.offsetByCodePoints(start.length(), -1));
        }
        return start + suffix;
    }

    /** The built-in type as which files and queries treat the column, if there is one. */
    public UnderlyingType.@Nullable Builtin asBuiltin() {
        return builtin ? new UnderlyingType.Builtin(type, collation) : base;
    }

    /** Whether the column has an enum as its type, with no domain or array around it. */
    @JsonIgnore
    public boolean isEnum() {
        return labels != null && labels.bare();
    }

    /** Whether a query over shards and files can work on it without having the user's types. */
    @JsonIgnore
    public boolean isPortable() {
        return asBuiltin() != null || isEnum();
    }

    /** Null unless it holds an enum of which a label has been renamed. */
    public @Nullable LabelHistory labelHistory() {
        return labels == null || labels.history().renames().isEmpty() ? null : labels.history();
    }

    public Column with(@Nullable String newMissing, @Nullable EnumLabels newLabels) {
        return new Column(
                id, name, attnum, remoteName, type, builtin, collation, generation, newMissing, base, newLabels);
    }

    /**
     * The column after labels of its enum were renamed. It gets another remote name, so that whoever asks a table with
     * the old labels for the new ones, or the other way round, fails. That name is all that the error can say.
     */
    Column relabelled(Map<String, String> rename) {
        if (labels == null || rename.isEmpty()) {
            return this;
        }
        EnumLabels renamed = labels.renamed(rename, remoteName);
        String suffix =
                " (labels %s; if missing, try again)#%d".formatted(NameDigest.of(Json.write(renamed.history())), id);
        String newMissing = missing == null
                ? null
                : renamed.history().after(labels.history().renames().size()).apply(missing);
        return new Column(
                id,
                name,
                attnum,
                withSuffix(name, suffix),
                type,
                builtin,
                collation,
                generation,
                newMissing,
                base,
                renamed);
    }

    public ColumnSpec spec() {
        return new ColumnSpec(
                id, name, base == null ? type : base.type(), builtin || base != null, missing, labelHistory());
    }

    /** Its quoted name in a hot partition: local ones share the root's names. */
    public String quotedIn(Segment segment) {
        return ident(segment.isLocal() ? name : remoteName);
    }
}
