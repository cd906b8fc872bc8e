package io.shardline.ingest;

import static io.shardline.ingest.WideInput.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The text format of PostgreSQL and MySQL is read with its escapes, CSV keeps its backslashes, and a doubt is refused. */
class EscapesTest {
    private static final String TABS = "ts\tnote\n2026-01-01\t";
    private static final String COMMAS = "ts,note\n2026-01-01,";

    static Stream<Arguments> values() {
        return Stream.of(
                arguments(TABS + "a\\\tb\\\nc\\\\d\re\n", "format=text", "a\tb\nc\\d\re"),
                arguments(
                        "\"ts\",\"note\"\r\n\"2026-01-01\",\"a,\\\"b\\\"\\\r\n\\\\\"\r\n",
                        "format=text",
                        "a,\"b\"\r\n\\"),
                arguments("\"ts\",\"note\"\n\"2026-01-01\",\\N\n", "format=text", null),
                arguments(TABS + "a\n\\.\n", "format=text", "a"),
                arguments(COMMAS + "\"a\\,b\"", "format=text", "\"a,b\""),
                arguments(TABS + "NULL", "format=text&null=NULL", null),
                arguments(TABS + "\\N", "format=csv", "\\N"),
                arguments(TABS + "a\\nb", "format=csv", "a\\nb"),
                arguments(TABS + "C:\\Users\\tom", "", "C:\\Users\\tom"),
                arguments(COMMAS + "\\N", "null=\\N", null),
                arguments(COMMAS + "\"\\N\"", "null=\\N", "\\N"),
                arguments(COMMAS, "null=NA", ""),
                arguments(COMMAS, "null=NA&empty-is-null", null),
                arguments(COMMAS + "NULL", "null=", "NULL"),
                arguments(COMMAS + "\"NULL\"", "", "NULL"),
                arguments(COMMAS + "C:\\temp\\new\\", "", "C:\\temp\\new\\"),
                arguments(COMMAS + "\\\\nas\\backup", "", "\\\\nas\\backup"),
                arguments(COMMAS + "\"{\"\"a\"\": \"\"C:\\\\b\\n\"\"}\"", "", "{\"a\": \"C:\\\\b\\n\"}"));
    }

    @ParameterizedTest
    @MethodSource("values")
    void aValueIsReadAsItsFileMeansIt(String body, String options, String note) {
        assertThat(WideInput.column("note", body, options)).containsExactly(note);
    }

    static Stream<Arguments> doubts() {
        return Stream.of(
                arguments(TABS + "\\N", "", "\"\\N\"", "option null"),
                arguments(COMMAS + "\\N", "", "\"\\N\"", "option null"),
                arguments(COMMAS + "NULL", "", "\"NULL\"", "option null"),
                arguments(TABS + "NULL", "format=text", "\"NULL\"", "option null"),
                arguments(TABS + "a\\nb", "", "\"a\\nb\"", "option format"),
                arguments(TABS + "C:\\\\dir", "null=\\N", "\"C:\\\\dir\"", "option format"),
                arguments(TABS + "a\\\nb", "", "\"a\\\"", "option format"),
                arguments(COMMAS + "\"C:\\\\dir\"", "", "\"C:\\\\dir\"", "option format"),
                arguments(TABS + "\"a\"", "", "\"a\"", "option format"),
                arguments(COMMAS + "a\\,b", "", "3 fields", "option format"),
                arguments(COMMAS + "\"say \\\"hi\\\"\"", "", "quote", "option format"),
                arguments(COMMAS + "\"a\"", "format=text", "\"a\"", "header"),
                arguments("ts\tdoc\n2026-01-01\t[\"\\\\\"\"]", "", "column doc", "option format"),
                arguments(TABS + "C:\\Users", "format=text", "\\U", "option format"));
    }

    @ParameterizedTest
    @MethodSource("doubts")
    void whatCanBeReadTwoWaysIsRefused(String body, String options, String value, String option) {
        assertRefused(body, options, "Line 2", value, option);
    }
}
