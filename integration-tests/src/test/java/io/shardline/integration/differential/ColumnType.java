package io.shardline.integration.differential;

import java.util.List;

/**
 * A type with values to draw from. Tame ones let the fast path prove that nothing overflows; wild ones are its edges.
 * Tame floats are small multiples of a quarter, so that their sums are exact in any order.
 */
record ColumnType(String sql, Family family, List<String> tame, List<String> wild) {
    /** What the user-defined types need. */
    static final String DEFINITIONS = """
            CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
            CREATE TYPE price AS (amount numeric(20, 8), unit text);
            CREATE DOMAIN percent AS integer CHECK (VALUE BETWEEN 0 AND 100)
            """;

    private static final String WORDS = "a;B;_x;é;Z;ab;aB;Ab;a b;abc;b;e;f;z;10;9;-3";
    private static final String ODD_WORDS =
            "; ;a ;a%;a_;%;\\;a\\b;it's;\"q\";ß;ss;İ;ı;日本;😀;\uFFFD;e\u0301;a\tb;a\nb;NULL;\\N;{a,b};1.5; 7 ";
    private static final String TIMES =
            "2026-01-01 00:00;2026-01-01 01:30:00.5;2025-03-30 01:00;2025-10-26 00:59:59.999999;"
                    + "2025-10-26 01:30;2025-04-05 15:10;2025-11-02 05:30;2024-02-29 23:59:59;2024-12-30 18:15;2021-01-03 12:00";
    private static final String ODD_TIMES =
            "infinity;-infinity;0044-03-15 12:00 BC;0001-01-01 00:00;1582-10-10 00:00;1883-11-18 12:00;"
                    + "1969-12-31 23:59:59.999999;1970-01-01 00:00;2000-01-01 00:00;2100-07-01 00:00;10000-01-01 00:00;294276-12-30 00:00";
    private static final String DOCUMENTS = """
            {"k": 1, "s": "a"};{"k": 2, "s": "B", "o": {"k": 7}};{"k": "3", "s": "é"};{"k": null};{};\
            {"k": -4, "a": [1, 2], "b": true};{"k": 1, "s": "a b", "b": false}""";
    private static final String ODD_DOCUMENTS = """
            1;1.0;"k";null;true;[];[1, "a", null, {"k": 5}];{"k": 1.0};{"k": 1.50};{"k": 1e3};{"k": 2147483648};{"k": " 7 "};\
            {"k": 123456789012345678901234567890.5};{"k": 0.000000001};{"k": [1, 2]};{"k": {"bb": 1, "a": 2}};{"K": 1, "0": 2, "": 3};\
            {"s": "a\\"b\\\\c\\n\\u00e9\\ud83d\\ude00"};{"s": ""};{"s": "null"};{"a.b": 1, "$": 2, "*": 3, "a/b": 4};{"k": true, "b": "yes"}""";

    static final List<ColumnType> ALL = List.of(
            of("smallint", Family.INT, "0;1;2;3;7;-1;-7;100", "32767;-32768;181;182"),
            of("integer", Family.INT, "0;1;2;3;7;-1;-2;10;1000", "2147483647;-2147483648;46341;16777217;32768"),
            of(
                    "bigint",
                    Family.INT,
                    "0;1;2;7;-3;60;100000",
                    "9223372036854775807;-9223372036854775808;9007199254740993;2147483648;3037000500"),
            of("percent", Family.INT, "1;7;50", "0;100"),
            of("numeric(10,2)", Family.NUM, "0;1;1.5;2.5;-2.5;0.1;7;19.99;-0.01", "NaN;99999999.99;-99999999.99"),
            of("numeric(4,0)", Family.NUM, "0;1;2;7;-3", "9999;-9999;NaN"),
            of(
                    "numeric(18,6)",
                    Family.NUM,
                    "0;1;0.000125;-0.5;3.333333",
                    "999999999999.999999;-999999999999.999999;0.000001"),
            of(
                    "numeric(38,10)",
                    Family.NUM,
                    "0;1;0.1;-7.25",
                    "9999999999999999999999999999.9999999999;-0.0000000001;9007199254740993"),
            of("numeric(5,-2)", Family.NUM, "0;100;-700", "9999900;NaN"),
            of(
                    "numeric",
                    Family.NUM,
                    "0;1;2;0.5;-1.25;7",
                    "1.0;1.00;0.000;NaN;Infinity;-Infinity;1e-40;" + "123456".repeat(10)),
            of(
                    "real",
                    Family.FLOAT,
                    "0;1;0.5;-2.5;7;1.5;100.25",
                    "NaN;Infinity;-Infinity;-0;0.1;3.4028235e38;1e-45;16777216;1e6;1.1"),
            of(
                    "double precision",
                    Family.FLOAT,
                    "0;1;0.5;2.5;-1.5;7;1000.75",
                    "NaN;Infinity;-Infinity;-0;0.1;1.7976931348623157e308;5e-324;9007199254740992;1e15;1e23;1e-5;2147483647.5;9223372036854775808"),
            of("text", Family.TEXT, WORDS, ODD_WORDS),
            of("varchar(8)", Family.TEXT, WORDS, ODD_WORDS),
            of("boolean", Family.BOOL, "t;f", "t"),
            of(
                    "date",
                    Family.DATE,
                    "2026-01-01;2026-01-02;2024-02-29;2025-03-30;2021-01-03;2024-12-30",
                    "infinity;-infinity;0044-03-15 BC;0001-01-01;1582-10-10;1969-12-31;10000-01-01;5874897-12-31;4713-01-01 BC"),
            of("timestamp", Family.STAMP, TIMES, ODD_TIMES),
            of("timestamp(0)", Family.STAMP, TIMES, ODD_TIMES),
            of("timestamptz", Family.STAMPTZ, TIMES, ODD_TIMES),
            of("time", Family.TIME, "00:00;12:00;01:30:00.5", "24:00;23:59:59.999999"),
            of(
                    "interval",
                    Family.SPAN,
                    "1 hour;90 minutes;1 day;-2 days;1 mon;0",
                    "1 year 2 mons -3 days 04:05:06.789;0.000001 sec;100000 years;-49 hours"),
            of("jsonb", Family.JSONB, DOCUMENTS, ODD_DOCUMENTS),
            of(
                    "integer[]",
                    Family.INTS,
                    "{1};{1,2,3};{7,0};{2,1}",
                    "{};{NULL};{1,NULL};{{1,2},{3,4}};[0:1]={1,2};{2147483647}"),
            of(
                    "text[]",
                    Family.TEXTS,
                    "{a};{a,B};{é,Z,ab}",
                    "{};{NULL,a};{\"NULL\",\"\",\"a,b\",\"a\\\\b\",\" \"};{{a},{b}}"),
            of("bytea", Family.BYTES, "\\x61;\\x6162;\\x7f", "\\x;\\x00;\\x80;\\xff00;\\x5c27"),
            of("char(5)", Family.OTHER, "a;B;ab;é;Z", "; a;a\t;abcde;a b"),
            of(
                    "uuid",
                    Family.OTHER,
                    "00000000-0000-0000-0000-000000000001;7fffffff-ffff-ffff-ffff-ffffffffffff;a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
                    "80000000-0000-0000-8000-000000000000;ffffffff-ffff-ffff-ffff-ffffffffffff;00000000-0000-0000-0000-000000000000"),
            of("mood", Family.OTHER, "sad;ok", "happy"),
            of("price", Family.OTHER, "(1.5,eur);(2,usd)", "(,x);(999999999999.99999999,\"a,b\");(NaN,\"\")"),
            of("inet", Family.OTHER, "192.0.2.1;192.0.2.0/24;198.51.100.9", "::1;2001:db8::/32"),
            of("macaddr", Family.OTHER, "08:00:2b:01:02:03", "ff:ff:ff:ff:ff:ff"),
            of("timetz", Family.OTHER, "12:00+00;13:00+01", "24:00-15:59;00:00+05:45"),
            of("money", Family.OTHER, "1;2.50;-3", "92233720368547758.07"),
            of("oid", Family.OTHER, "0;7", "4294967295;2147483648"),
            of("name", Family.OTHER, "a;B;é", "; "),
            of("\"char\"", Family.OTHER, "a;B", ";\\200"),
            of("bit(3)", Family.OTHER, "101;000", "111"),
            of("varbit", Family.OTHER, "1;10", ";000000001"),
            of("int4range", Family.OTHER, "[1,5);[2,3)", "empty;(,);[7,)"),
            of("tstzrange", Family.OTHER, "[2026-01-01,2026-01-02)", "empty;[-infinity,infinity]"),
            of("tsvector", Family.OTHER, "a b;a:1", ";'it''s':2A"),
            of("pg_lsn", Family.OTHER, "0/1;16/B374D848", "FFFFFFFF/FFFFFFFF"),
            of("mood[]", Family.OTHER, "{sad};{ok,happy}", "{};{NULL}"),
            of("numeric(6,2)[]", Family.OTHER, "{1.5};{1,2}", "{NaN};{};{NULL}"),
            of("timestamptz[]", Family.OTHER, "{2026-01-01}", "{infinity,NULL};{\"0044-03-15 BC\"}"),
            of("boolean[]", Family.OTHER, "{t};{f,t}", "{};{NULL}"),
            of("float8[]", Family.OPAQUE, "{1.5};{0.1,2}", "{NaN,-0,Infinity};{}"),
            of("bytea[]", Family.OPAQUE, "{\"\\\\x00ff\"}", "{\"\",NULL}"),
            of("jsonb[]", Family.OPAQUE, "{1,\"{\\\"k\\\": 1}\"}", "{\"null\",NULL}"),
            of("json", Family.OPAQUE, DOCUMENTS, "{\"k\":1,  \"k\":2}; [ ] ;1E+2;\"\\u0000\""),
            of("point", Family.OPAQUE, "(1,2);(0.1,-3)", "(NaN,Infinity)"));

    private static ColumnType of(String sql, Family family, String tame, String wild) {
        return new ColumnType(sql, family, List.of(tame.split(";", -1)), List.of(wild.split(";", -1)));
    }

    static List<ColumnType> of(Family family) {
        return ALL.stream().filter(type -> type.family() == family).toList();
    }

    String value(Dice dice, boolean mayBeWild) {
        return dice.pick(mayBeWild && dice.percent(35) ? wild : tame);
    }

    String literal(Dice dice, boolean mayBeWild) {
        return "'" + value(dice, mayBeWild).replace("'", "''") + "'::" + sql;
    }
}
