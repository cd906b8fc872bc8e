package io.shardline.ingest;

import static io.shardline.ingest.WideInput.assertRefused;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The faults that are found before PostgreSQL sees a row. Each error says where the fault is, and why it is one. */
class InputFaultsTest {
    private static final String ROW = "2026-01-01 00:00:00,";

    static Stream<Arguments> faults() {
        String csv = "ts,the_id,note\n" + ROW + "1,\"a\nb\"\n\n";
        String json = "{\"ts\": \"2026-01-01\", \"the_id\": 1}\n";
        return Stream.of(
                arguments(
                        csv + "01/01/2026 00:10,2,",
                        "Line 5, column ts: \"01/01/2026 00:10\" does not say which is the day"),
                arguments("ts,the_id,day\n" + ROW + "1,1.2.26", "Line 2, column day: \"1.2.26\" does not say"),
                arguments(csv + ROW + "2", "Line 5: it has 2 fields, but the header has 3"),
                arguments(csv + ROW + "2,a,b", "Line 5: it has 4 fields"),
                arguments(csv + ROW + "2,\"open\n", "Line 5: Unclosed quoted field"),
                arguments(csv + ROW + "2, \"a\"", "Line 5: field 3 has a space before its opening quote"),
                arguments(csv + ROW + "2,\"" + "x\n".repeat(WideInput.MAX_LINE), "Line 5 is longer than"),
                arguments("\n", "Line 1: the input is empty"),
                arguments("My report\n" + csv, "Line 1: this is no header"),
                arguments("ts,the_id,nte\n", "Line 1: the table has no column \"nte\""),
                arguments("ts,the_id,TS\n", "Line 1: the header names the column \"TS\" twice"),
                arguments("ts,the_id,\n" + ROW + "1,x", "Line 2: field 3 has a value, but no name"),
                arguments("[" + json + ", 1]", "Line 2: element 2 of the JSON array is no object"),
                arguments(json + "{\"ts\": ", "Line 2: this is not JSON"),
                arguments(json + json.strip() + json, "Line 2: this is not one JSON object"),
                arguments(json + "{\"note\": 1, \"Note\": 2}", "Line 2, column note: it is given twice"),
                arguments(json + "{\"note\": \"\\ud800\"}", "Line 2, column note: this is not UTF-8 text"),
                arguments(json + "{\"note\": \"" + "x".repeat(2 * WideInput.MAX_LINE), "Line 2 is longer than"));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource("faults")
    void aFaultIsNamed(String body, String message) {
        WideInput.assertRefusal(body, "").hasMessageStartingWith(message);
    }

    @Test
    void aFaultInAnArrayIsFoundByItsLineOrElseItsRow() {
        String good = "{\"ts\": \"2026-01-01\"}";
        assertRefused("[" + good + ",\n" + good, "", "Line 2", "ends");
        assertRefused("[" + good + ",\n{\"ts\": ", "", "Line 2", "ends");
        assertRefused("[" + good + good + "]", "", "Line 1", "comma");
        assertRefused("[" + good + "]\n[" + good + "]", "", "Line 2", "follows");
        assertRefused("[[1, 2]]", "", "Line 1", "object");
        assertRefused("[{\"note\": \"" + "x".repeat(2 * WideInput.MAX_LINE), "", "Row 1 is longer than");
    }

    /** A tilde in a body stands for a new line. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ts;amount;ratio~2026-01-01;1.234;12.500 | ``            | Line 2, column amount: "1.234" | option decimal
            ts\tamount~2026-01-01\t1.234            | ``            | Line 2, column amount: "1.234" | option decimal
            ts;amount~2026-01-01;1,234              | ``            | Line 2, column amount: "1,234" | option decimal
            ts,amount~2026-01-01,"1,234"            | ``            | Line 2, column amount: "1,234" | option decimal
            ts,count~2026-01-01,12.000              | ``            | Line 2, column count: "12.000" | option decimal
            ts;amount;ratio~2026-01-01;1,5;1.5      | ``            | Line 2, column ratio: "1.5"    | option decimal
            ts;amount~2026-01-01;1.5                | decimal=comma | Line 2, column amount: "1.5"   | option decimal
            ts,amount,note~2026-01-01,1,~2026-01-01,1,5, | ``       | Line 3                         | 4 fields
            ,ts~2026-01-01,2026-01-01               | ``            | Line 2: field 1                | no name
            ts,local~2026-01-01,1704070101          | ``            | Line 2, column local: "1704070101" | option epoch
            ts,local~2026-01-01,202601011200        | ``            | Line 2, column local           | option epoch
            ts~1767225600000                        | epoch=seconds | Line 2, column ts              | option epoch
            ts,day~1767225600000,1767222000000      | ``            | Line 2, column day             | option time-zone
            {"ts": 1767225600000, "span": 1500}     | ``            | Line 1, column span: "1500"    | option epoch
            {"ts": "2026-01-01", "amount": "1.234"} | decimal=comma | decimal                        | JSON
            ts~2026-01-01                           | decimal=dot   | dot                            | point or comma
            """)
    void aNumberThatCanBeReadTwoWaysIsRefused(String body, String options, String place, String remedy) {
        assertRefused(body.replace('~', '\n'), options, place, remedy);
    }
}
