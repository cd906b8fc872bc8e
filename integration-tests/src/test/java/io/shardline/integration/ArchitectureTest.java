package io.shardline.integration;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.lang.ArchCondition;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The rules of docs/architecture.md. */
class ArchitectureTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location ->
                    !location.contains("/io/shardline/testkit/") && !location.contains("/io/shardline/bench/"))
            .importPackages("io.shardline");

    /** By their packages, the lowest first. The first two are both in metadata-schema. */
    private static final List<String> MODULES =
            List.of("support", "catalog", "archiver", "table", "query", "lifecycle", "ingest", "gateway", "scheduler");

    /** One of the catalog's objects after a keyword, or a call of one. Advice to the user stands after a colon. */
    private static final Pattern CATALOG_SQL = Pattern.compile(
            "\\b(FROM|JOIN|INTO|UPDATE|TABLE|TRUNCATE|ON|USING)\\s+shardline\\.|(?<!: SELECT |[\\w./])shardline\\.\\w+\\(");

    private static final ArchCondition<JavaClass> HAVE_CATALOG_SQL = ArchCondition.from(
            DescribedPredicate.describe("have SQL on the schema shardline", ArchitectureTest::hasCatalogSql));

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

    @Test
    void packagesFormNoCycle() {
        slices().matching("io.shardline.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    /** The demo is exempt, since it uses the public view and function as any application would. */
    @Test
    void onlyTheCatalogModuleHasSqlOnTheCatalog() {
        noClasses()
                .that()
                .resideOutsideOfPackages("io.shardline.catalog..", "io.shardline.scheduler.demo..")
                .should(HAVE_CATALOG_SQL)
                .check(PRODUCT);
        assertThat(PRODUCT.stream().filter(ArchitectureTest::hasCatalogSql))
                .as("the rule recognizes the catalog's own SQL")
                .hasSizeGreaterThan(15);
    }

    @Test
    void theQueryModuleOpensNoSocket() {
        noClasses()
                .that()
                .resideInAPackage("io.shardline.query..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.net..", "javax.net..")
                .check(PRODUCT);
    }

    @Test
    void eachNameOccursOnceAndEachPackageSaysWhatItIsFor() {
        List<JavaClass> types = PRODUCT.stream()
                .filter(type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
                .toList();

        assertThat(types).extracting(JavaClass::getSimpleName).doesNotHaveDuplicates();
        assertThat(types.stream().map(JavaClass::getPackageName).distinct())
                .allSatisfy(name -> assertThat(Deployment.ROOT.toFile().listFiles())
                        .as("a package-info.java for " + name)
                        .anyMatch(module -> new File(
                                        module, "src/main/java/" + name.replace('.', '/') + "/package-info.java")
                                .exists()));
    }

    /** ArchUnit does not model string constants, so this looks in the class file. */
    private static boolean hasCatalogSql(JavaClass type) {
        try (InputStream classFile =
                type.getSource().orElseThrow().getUri().toURL().openStream()) {
            return CATALOG_SQL
                    .matcher(new String(classFile.readAllBytes(), ISO_8859_1))
                    .find();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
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
        "io.micrometer.., io.shardline.scheduler..",
        "io.shardline.sandbox.., io.shardline.scheduler.demo..",
        "io.shardline.testkit.., io.shardline.testkit.."
    })
    void eachLibraryStaysInItsPlace(String library, String place) {
        noClasses()
                .that()
                .resideOutsideOfPackages(place, "io.shardline.sandbox..")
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
