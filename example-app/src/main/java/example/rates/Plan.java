package example.rates;

import example.auth.DemoTokens;
import java.security.Principal;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** What an account pays for. The request limits of each plan are in {@code application.yml}. */
enum Plan {
    FREE,
    PRO,
    BUSINESS,
    ENTERPRISE;

    static @Nullable Plan of(@Nullable Principal account) {
        String type = DemoTokens.type(account);
        return Arrays.stream(values())
                .filter(plan -> plan.name().equalsIgnoreCase(type))
                .findFirst()
                .orElse(null);
    }

    boolean hasHistoryOf(LocalDate day) {
        return switch (this) {
            case FREE -> false;
            case PRO -> !day.isBefore(LocalDate.now(ZoneOffset.UTC).minusYears(1));
            case BUSINESS, ENTERPRISE -> true;
        };
    }
}
