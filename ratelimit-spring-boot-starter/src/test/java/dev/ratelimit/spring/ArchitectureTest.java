package dev.ratelimit.spring;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {

    private static final String ROOT = "dev.ratelimit.spring";
    private static final List<String> PACKAGES =
            List.of("web", "config", "security", "actuate", "openapi", "test", "autoconfigure");
    private static final JavaClasses STARTER = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages(ROOT);

    @ParameterizedTest
    @CsvSource({
        "'', ''",
        ".web, web",
        ".config, config web",
        ".security, security web",
        ".actuate, actuate web",
        ".openapi, openapi web",
        ".test, test"
    })
    void packagesDependOneWay(String name, String allowed) {
        String[] forbidden = PACKAGES.stream()
                .filter(other -> !allowed.contains(other))
                .map(other -> ROOT + "." + other)
                .toArray(String[]::new);

        noClasses()
                .that()
                .resideInAPackage(ROOT + name)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(forbidden)
                .check(STARTER);
    }

    @ParameterizedTest
    @CsvSource({
        "org.springframework.security.., security",
        "io.micrometer..,                actuate",
        "org.springdoc..,                openapi",
        "org.springframework.data..,     autoconfigure",
        "io.lettuce..,                   autoconfigure"
    })
    void anOptionalLibraryStaysInOnePackage(String library, String home) {
        noClasses()
                .that()
                .resideOutsideOfPackage(ROOT + "." + home)
                .should()
                .dependOnClassesThat()
                .resideInAPackage(library)
                .check(STARTER);
    }
}
