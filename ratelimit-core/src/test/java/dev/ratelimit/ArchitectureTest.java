package dev.ratelimit;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {

    private static final JavaClasses CORE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.ratelimit");

    @ParameterizedTest
    @CsvSource({
        "dev.ratelimit.internal,        ''",
        "dev.ratelimit.store,           ''",
        "dev.ratelimit,                 com.github.benmanes.caffeine..",
        "dev.ratelimit.internal.memory, ''",
        "dev.ratelimit.memory,          ..internal.memory",
        "dev.ratelimit.internal.outage, ..memory com.github.benmanes.caffeine..",
        "dev.ratelimit.redis,           ..memory ..outage io.lettuce.. io.netty.. reactor.core.."
    })
    void aPackageUsesOnly(String name, String allowed) {
        classes()
                .that()
                .resideInAPackage(name)
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(
                        (name + " java.. org.jspecify.. dev.ratelimit dev.ratelimit.store dev.ratelimit.internal "
                                        + allowed)
                                .split(" "))
                .check(CORE);
    }

    @Test
    void aStoresPackageShowsNothingElse() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.ratelimit.store", "dev.ratelimit.memory", "dev.ratelimit.redis")
                .and()
                .areTopLevelClasses()
                .and()
                .haveSimpleNameNotContaining("Store")
                .should()
                .bePublic()
                .check(CORE);
    }
}
