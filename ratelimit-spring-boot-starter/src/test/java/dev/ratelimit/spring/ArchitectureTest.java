package dev.ratelimit.spring;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.util.stream.Collectors.toSet;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {

    private static final String ROOT = "dev.ratelimit.spring";
    private static final JavaClasses STARTER = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages(ROOT);

    @ParameterizedTest
    @CsvSource({
        "'', ''",
        "policy, ''",
        "config, policy",
        "http, policy config",
        "container, http",
        "servlet, policy config http container",
        "reactive, policy config http container",
        "method, policy config http servlet reactive",
        "client, policy config method",
        "security, http servlet reactive method",
        "fleet, policy config http",
        "actuate, policy config http fleet",
        "openapi, policy http",
        "test, ''"
    })
    void packagesDependOneWay(String name, String allowed) {
        Set<String> permitted = Stream.of((name + " " + allowed + " ").split(" ", -1))
                .map(ArchitectureTest::named)
                .collect(toSet());
        noClasses()
                .that()
                .resideInAPackage(named(name))
                .should()
                .dependOnClassesThat(DescribedPredicate.describe(
                        "are in a later package",
                        type -> type.getPackageName().startsWith(ROOT) && !permitted.contains(type.getPackageName())))
                .allowEmptyShould(true)
                .check(STARTER);
    }

    @ParameterizedTest
    @CsvSource({
        "org.springframework.security.., security",
        "io.micrometer.core.., actuate",
        "org.springdoc.., openapi",
        "org.springframework.data.., autoconfigure",
        "io.lettuce.., autoconfigure"
    })
    void anOptionalLibraryStaysInOnePackage(String library, String home) {
        noClasses()
                .that()
                .resideOutsideOfPackage(named(home))
                .should()
                .dependOnClassesThat()
                .resideInAPackage(library)
                .check(STARTER);
    }

    @ParameterizedTest
    @CsvSource({
        "http, jakarta.servlet.. reactor.. org.reactivestreams.. org.springframework.web.servlet.. org.springframework.web.reactive.. org.springframework.web.server..",
        "config, jakarta.servlet.. reactor.. org.reactivestreams.. org.springframework.web.. org.springframework.http..",
        "policy, jakarta.servlet.. reactor.. org.reactivestreams.. org.springframework.web.. org.springframework.http..",
        "reactive, org.springframework.web.servlet..",
        "servlet, reactor.. org.springframework.web.reactive.."
    })
    void theRulesKnowNoWebStack(String name, String libraries) {
        noClasses()
                .that()
                .resideInAPackage(named(name))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(libraries.split(" "))
                .allowEmptyShould(true)
                .check(STARTER);
    }

    private static String named(String name) {
        return name.isEmpty()
                ? ROOT
                : ROOT + (Set.of("test", "autoconfigure").contains(name) ? "." : ".internal.") + name;
    }
}
