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
        "dev.ratelimit.store,  dev.ratelimit",
        "dev.ratelimit,        dev.ratelimit.store com.github.benmanes.caffeine..",
        "dev.ratelimit.memory, dev.ratelimit dev.ratelimit.store",
        "dev.ratelimit.outage, dev.ratelimit dev.ratelimit.store dev.ratelimit.memory com.github.benmanes.caffeine..",
        "dev.ratelimit.redis,  dev.ratelimit dev.ratelimit.store dev.ratelimit.memory dev.ratelimit.outage io.lettuce.. io.netty.. reactor.core.."
    })
    void aPackageUsesOnly(String name, String allowed) {
        classes()
                .that()
                .resideInAPackage(name)
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage((name + " java.. org.jspecify.. " + allowed).split(" "))
                .check(CORE);
    }

    @Test
    void aStoreShowsOneType() {
        noClasses()
                .that()
                .resideInAnyPackage("..memory", "..redis")
                .and()
                .areTopLevelClasses()
                .and()
                .haveSimpleNameNotEndingWith("Store")
                .should()
                .bePublic()
                .check(CORE);
    }
}
