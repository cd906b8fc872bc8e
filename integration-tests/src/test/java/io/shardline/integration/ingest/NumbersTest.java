package io.shardline.integration.ingest;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Decimal commas, whole numbers with a fraction, and times as numbers. A tilde in a body stands for a new line. */
class NumbersTest extends WideTableCase {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ts;amount;ratio~2026-01-01;1.234;12.500   | decimal=comma | 1234 12500
            ts;amount;ratio~2026-01-01;1.234;12.500   | decimal=point | 1.234 12.5
            ts;amount;ratio~2026-01-01;1.234;1.5      | ``            | 1.234 1.5
            ts;amount;ratio~2026-01-01;1.234;1,5      | ``            | 1234 1.5
            ts;amount;ratio~2026-01-01;1,234;0,125    | ``            | 1.234 0.125
            ts;amount;ratio~2026-01-01;-1.234,5;1,5E3 | ``            | -1234.5 1500
            ts;count;amount~2026-01-01;1.234.567;1 234,5 | ``         | 1234567 1234.5
            ts,amount,ratio~2026-01-01,1.234,12.500   | ``            | 1.234 12.5
            ts,count,amount~2026-01-01,"1,234","1,234.5" | ``         | 1234 1234.5
            ts;count;note~2026-01-01;3,00;1,5         | ``            | 3 1,5
            ts,count,amount~2026-01-01,-3.0,3.0       | ``            | -3 3.0
            ts,amount~2026-01-01,1.5,~2026-01-01,1.5, | ``            | 1.5
            ts;count;amount~2026-01-01;1,2340E+03;−1,5 | ``           | 1234 -1.5
            ts;price~2026-01-01;12,50                 | ``            | 12.50
            ts,day~2026-01-01,2026.032                | ``            | 2026-02-01
            ts,amount,~2026-01-01,1.5                 | ``            | 1.5
            ts,day,local~1767225600000,20260102,1767225600001 | ``    | 2026-01-02 2026-01-01 00:00:00.001
            ts,day,local~1767225600,-86400,0.5        | epoch=seconds | 1969-12-31 1970-01-01 00:00:00.5
            ts,day~1767225600000,1767222000000        | time-zone=Europe/Berlin | 2026-01-01
            {"ts": 1767225600000, "span": 1500}       | epoch=milliseconds | 00:00:01.5
            {"ts": "2026-01-01", "span": 90}          | ``            | 00:01:30
            {"ts": 1767225600000.0, "numbers": [1.0]} | ``            | {1}
            """)
    void aNumberIsReadAsItsFileMeansIt(String body, String options, String values) {
        load(body.replace('~', '\n'), options);

        assertThat(rig.db.rows("""
                SELECT DISTINCT concat_ws(' ', count, amount, ratio, note, day, local, span, numbers, price::numeric)
                FROM t WHERE ts = '2026-01-01 00:00Z'""")).containsExactly(values);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ts;amount~2026-01-01;1,2,3              | ``            | Line 2, column amount          | "1,2,3"
            ts,count~2026-01-01,1.5                 | ``            | Line 2, column count           | "1.5"
            ts,count~2026-01-01,1.23457E+11         | ``            | Line 2, column count           | "1.23457E+11"
            ts,count~2026-01-01,NA                  | ``            | Line 2, column count           | option null
            """)
    void whatIsNoNumberOfItsColumnIsRefused(String body, String options, String place, String remedy) {
        assertRefused(body.replace('~', '\n'), options, place, remedy);
    }

    @Test
    void aLateRowConfirmsOrRefutesWhatWasAssumed() {
        String body = "ts;amount\n" + "2026-01-01;1.234\n".repeat(5000);
        assertRefused(body + "2026-01-01;0,5", "", "Line 2, column amount: \"1.234\"", "option decimal");
        assertRefused(body.replace(';', ',') + "2026-01-01,\"0,5\"", "", "Line 2, column amount", "option decimal");

        load(body + "2026-01-01;0.5", "");

        assertThat(rig.db.value("SELECT sum(amount) FROM t")).isEqualTo("6170.500");
    }
}
