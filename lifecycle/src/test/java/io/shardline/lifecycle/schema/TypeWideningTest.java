package io.shardline.lifecycle.schema;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TypeWideningTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # from                  | to                       | allowed | in place
            public.mood             | public.mood              | true    | true
            public.mood             | public.colour            | false   | false
            smallint                | integer                  | true    | false
            integer                 | bigint                   | true    | false
            bigint                  | numeric                  | true    | false
            bigint                  | integer                  | false   | false
            integer                 | numeric(20,2)            | false   | false
            integer                 | text                     | false   | false
            integer                 | bigint[]                 | false   | false
            integer[]               | bigint[]                 | false   | false
            character varying(5)    | character varying(10)    | true    | true
            character varying(5)    | character varying        | true    | true
            character varying       | text                     | true    | true
            character varying(10)   | character varying(5)     | false   | false
            character varying       | character varying(5)     | false   | false
            character varying(5)[]  | character varying(10)[]  | false   | false
            character varying(5)[]  | text                     | false   | false
            character(5)            | text                     | false   | false
            text                    | character varying        | false   | false
            numeric(5,2)            | numeric(10,2)            | true    | true
            numeric(5,-2)           | numeric(6,-2)            | true    | true
            numeric(5,2)            | numeric                  | true    | true
            numeric(5,2)            | numeric(10,3)            | false   | false
            numeric                 | numeric(10,2)            | false   | false
            real                    | double precision         | false   | false
            """)
    void onlyChangesThatKeepEveryValuesTextAreAllowed(String from, String to, boolean allowed, boolean inPlace) {
        assertThat(TypeWidening.allows(from, to)).isEqualTo(allowed);
        assertThat(TypeWidening.inPlace(from, to)).isEqualTo(inPlace);
    }
}
