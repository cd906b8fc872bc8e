package io.shardline.integration;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The module table of docs/architecture.md. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.shardline");

    /** By their packages, the lowest first. The first two are both in metadata-schema. */
    private static final List<String> MODULES =
            List.of("support", "catalog", "archiver", "table", "query", "lifecycle", "ingest", "gateway", "scheduler");

    @Test
    void modulesUseOnlyThoseBelowThem() {
        for (int place = 0; place < MODULES.size() - 1; place++) {
            noClasses()
                    .that()
                    .resideInAPackage(packageOf(MODULES.get(place)))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(MODULES.subList(place + 1, MODULES.size()).stream()
                            .map(ArchitectureTest::packageOf)
                            .toArray(String[]::new))
                    .check(PRODUCT);
        }
    }

    private static String packageOf(String module) {
        return "io.shardline." + module + "..";
    }

    @ParameterizedTest
    @CsvSource({
        "org.springframework.., io.shardline.scheduler..",
        "org.quartz.., io.shardline.scheduler.cron..",
        "picocli.., io.shardline.scheduler.cli..",
        "org.duckdb.., io.shardline.query.duckdb..",
        "org.apache.parquet.., io.shardline.archiver..",
        "org.flywaydb.., io.shardline.catalog..",
        "io.shardline.testkit.., io.shardline.scheduler.demo.."
    })
    void eachLibraryStaysInItsPlace(String library, String place) {
        noClasses()
                .that()
                .resideOutsideOfPackages(place, "io.shardline.testkit..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(library)
                .check(PRODUCT);
    }

    @Test
    void thePlannerTouchesNothing() {
        noClasses()
                .that()
                .resideInAPackage("io.shardline.lifecycle.policy..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "java.sql..", "java.nio.file..", "io.shardline.catalog.sql..", "io.shardline.archiver..")
                .orShould()
                .callMethod(Instant.class, "now")
                .check(PRODUCT);
    }
}
