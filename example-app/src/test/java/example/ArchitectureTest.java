package example;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletResponse;
import org.junit.jupiter.api.Test;

class ArchitectureTest {

    @Test
    void theExampleUsesOnlyThePublicApiAndHasNoFilterOrHeaderCode() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "dev.ratelimit.spring.*..",
                        "dev.ratelimit.store",
                        "dev.ratelimit.memory",
                        "dev.ratelimit.redis")
                .orShould()
                .dependOnClassesThat()
                .areAssignableTo(ServletResponse.class)
                .orShould()
                .implement(Filter.class)
                .check(new ClassFileImporter()
                        .withImportOption(new ImportOption.DoNotIncludeTests())
                        .importPackages("example"));
    }
}
