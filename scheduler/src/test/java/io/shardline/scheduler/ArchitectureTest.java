package io.shardline.scheduler;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The module table of docs/architecture.md. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.shardline");

    @Test
    void modulesUseOnlyThoseBelowThem() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("catalog")
                .definedBy("io.shardline.catalog..")
                .layer("archiver")
                .definedBy("io.shardline.archiver..")
                .layer("lifecycle")
                .definedBy("io.shardline.lifecycle..")
                .layer("gateway")
                .definedBy("io.shardline.gateway..")
                .layer("scheduler")
                .definedBy("io.shardline.scheduler..")
                .layer("testkit")
                .definedBy("io.shardline.testkit..")
                .whereLayer("catalog")
                .mayNotAccessAnyLayer()
                .whereLayer("archiver")
                .mayNotAccessAnyLayer()
                .whereLayer("testkit")
                .mayNotAccessAnyLayer()
                .whereLayer("lifecycle")
                .mayOnlyAccessLayers("catalog", "archiver")
                .whereLayer("gateway")
                .mayOnlyAccessLayers("catalog", "archiver", "lifecycle")
                .check(PRODUCT);
    }

    @ParameterizedTest
    @CsvSource({
        "org.springframework.., io.shardline.scheduler..",
        "org.quartz.., io.shardline.scheduler.cron..",
        "picocli.., io.shardline.scheduler.cli..",
        "org.duckdb.., io.shardline.gateway..",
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
                .resideInAPackage("io.shardline.lifecycle.plan..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "java.sql..", "java.nio.file..", "io.shardline.catalog.sql..", "io.shardline.archiver..")
                .orShould()
                .callMethod(Instant.class, "now")
                .check(PRODUCT);
    }
}
