package io.shardline.archiver.type;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TypeNameTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            bigint                         | INT8        | []      | false
            int8                           | INT8        | []      | false
            numeric(10,-2)                 | NUMERIC     | [10, -2]| false
            character varying(40)[]        | VARCHAR     | [40]    | true
            timestamp(3) with time zone    | TIMESTAMPTZ | [3]     | false
            timestamp without time zone[]  | TIMESTAMP   | []      | true
            integer[][]                    | INT4        | []      | true
            "char"                         | OTHER       | []      | false
            public.timestamp_range         | OTHER       | []      | false
            geometry(Point,4326)[]         | OTHER       | []      | true
            interval day to second(3)      | OTHER       | []      | false
            numeric(99999999999)           | OTHER       | []      | false
            "a)b("                         | OTHER       | []      | false
            """)
    void splitsANameIntoItsParts(String name, PgType base, String modifiers, boolean array) {
        TypeName type = TypeName.parse(name);

        assertThat(type.base()).isEqualTo(base);
        assertThat(type.modifiers()).hasToString(modifiers);
        assertThat(type.array()).isEqualTo(array);
    }
}
