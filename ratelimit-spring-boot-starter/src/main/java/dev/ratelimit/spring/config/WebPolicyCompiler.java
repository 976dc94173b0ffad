package dev.ratelimit.spring.config;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.Policy;
import dev.ratelimit.spring.CostResolver;
import dev.ratelimit.spring.Exemption;
import dev.ratelimit.spring.KeyResolver;
import dev.ratelimit.spring.RefusalWriter;
import dev.ratelimit.spring.web.AddressRange;
import dev.ratelimit.spring.web.Body;
import dev.ratelimit.spring.web.Cost;
import dev.ratelimit.spring.web.Exemptions;
import dev.ratelimit.spring.web.HeaderStyle;
import dev.ratelimit.spring.web.Key;
import dev.ratelimit.spring.web.Methods;
import dev.ratelimit.spring.web.RefundRule;
import dev.ratelimit.spring.web.Reply;
import dev.ratelimit.spring.web.Security;
import dev.ratelimit.spring.web.WebLimit;
import dev.ratelimit.spring.web.WebPolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeansException;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.util.StringUtils;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** Adds what only HTTP knows to a definition: paths, keys, beans and responses. */
final class WebPolicyCompiler {

    private static final Pattern RESOURCE = Pattern.compile("[\\w.-]{1,64}");

    private final ListableBeanFactory beans;
    private final PathPatternParser parser;
    private final Security security;
    private final PolicyRegistry.Catalog catalog;
    private final Exemptions exemptEverywhere;

    WebPolicyCompiler(
            ListableBeanFactory beans, PathPatternParser parser, Security security, PolicyRegistry.Catalog catalog) {
        this.beans = beans;
        this.parser = parser;
        this.security = security;
        this.catalog = catalog;
        this.exemptEverywhere = exemptions(
                ConfigLocation.of("exempt"), catalog.exempt(), new Exemptions(List.of(), List.of(), List.of()));
    }

    WebPolicy compile(Definition definition, boolean inline) {
        PolicyProperties properties = definition.properties();
        ConfigLocation place = definition.place();
        WebPolicy.Scope scope = new WebPolicy.Scope(
                patterns(place.at("paths"), properties.paths()),
                patterns(place.at("exclude-paths"), properties.excludePaths()),
                patterns(place.at("free-paths"), properties.freePaths()),
                place.at("methods").read(() -> Methods.parse(properties.methods())));

        List<WebLimit> limits = new ArrayList<>();
        properties
                .limits()
                .forEach((name, limit) -> limits.add(limit(
                        definition,
                        place.at("limits." + name),
                        requireNonNull(definition.limits()),
                        name,
                        limit,
                        scope)));
        LimitProperties failures = properties.failedAuthentications();
        WebPolicy policy = new WebPolicy(
                definition.name(),
                properties.stage(),
                scope,
                List.copyOf(limits),
                failures == null
                        ? null
                        : limit(
                                definition,
                                place.at(Definition.FAILURES),
                                requireNonNull(definition.failures()),
                                Definition.FAILURES,
                                failures,
                                scope),
                cost(place, properties.cost(), properties.costResolver()),
                exemptions(place.at("exempt"), properties.exempt(), exemptEverywhere),
                requireNonNullElse(setting(properties, ResponseProperties::requestId), false),
                inline);

        scope.paths().forEach(pattern -> checkVariables(place.at("paths"), policy, pattern));
        checkStage(place, policy, properties);
        return policy;
    }

    Cost cost(ConfigLocation place, long fixed, @Nullable String resolver) {
        CostResolver bean = StringUtils.hasText(resolver)
                ? place.at("cost-resolver").read(() -> bean(resolver, CostResolver.class))
                : null;
        return place.at("cost").read(() -> new Cost(fixed, bean));
    }

    /** A variable that the pattern lacks would count every request by address. */
    static void checkVariables(ConfigLocation place, WebPolicy policy, PathPattern pattern) {
        for (WebLimit limit : policy.allLimits()) {
            Key key = limit.key();
            if (key.source() == Key.Source.PATH
                    && !Pattern.compile("\\{\\*?" + Pattern.quote(key.name()) + "[:}]")
                            .matcher(pattern.getPatternString())
                            .find()) {
                throw place.mistake(
                        "the limit '%s' counts by %s, but %s has no such variable. Correct the name, or add {%s}"
                                .formatted(limit.limit().name(), key, pattern, key.name()));
            }
        }
    }

    private WebLimit limit(
            Definition definition,
            ConfigLocation place,
            Policy policy,
            String name,
            LimitProperties properties,
            WebPolicy.Scope scope) {
        PolicyProperties owner = definition.properties();
        boolean failures = name.equals(Definition.FAILURES);
        boolean hasPrincipal = !failures && owner.stage() == WebPolicy.Stage.AFTER_AUTHENTICATION;
        String keyText = StringUtils.hasText(properties.key()) ? properties.key() : hasPrincipal ? "caller" : "ip";
        Key key = place.at("key").read(() -> Key.parse(keyText, bean -> bean(bean, KeyResolver.class)));
        if (key.needsPrincipal() && !hasPrincipal) {
            throw place.at("key")
                    .mistake("nobody is signed in when this limit counts, so it cannot count by " + key
                            + ". Use ip, or a header, parameter or bean");
        }
        if (key.source() == Key.Source.CLAIM && !security.hasClaims()) {
            throw place.at("key")
                    .mistake(
                            "claims come from Spring Security's OAuth 2 support, which the application lacks. Add it, or use a bean");
        }
        if (key.source() != Key.Source.CALLER && !properties.plans().isEmpty()) {
            throw place.at("plans")
                    .mistake("a plan belongs to a caller, and this limit counts by " + key
                            + ". Remove the key, and say who the caller is in a CallerResolver bean");
        }
        Methods methods = place.at("methods").read(() -> Methods.parse(properties.methods()));
        if (!methods.overlaps(scope.methods())) {
            throw place.at("methods")
                    .mistake("the policy covers only " + scope.methods()
                            + ", so this limit would never apply. Widen one of the two");
        }
        String resource = StringUtils.hasText(properties.resource()) ? properties.resource() : null;
        if (resource != null && !RESOURCE.matcher(resource).matches()) {
            throw place.at("resource")
                    .mistake(
                            "it goes into a header, so use 1 to 64 ASCII letters, digits, dots, hyphens and underscores");
        }
        if (failures && properties.refundOn() != null) {
            throw place.at("refund-on")
                    .mistake("only failures are counted here, so there is nothing to give back. Remove it");
        }
        ConfigLocation refundPlace = (properties.refundOn() == null ? definition.place() : place).at("refund-on");
        RefundRule refundOn = refundPlace.read(() ->
                RefundRule.parse(failures ? List.of() : requireNonNullElse(properties.refundOn(), owner.refundOn())));
        if (refundOn.needsSignIn() && !security.reportsSignIns()) {
            throw refundPlace.mistake(
                    "'signed-in' is reported by Spring Security, which the application lacks. Refund on the status of a good sign-in");
        }
        WebLimit.Report report =
                requireNonNullElse(properties.report(), failures ? WebLimit.Report.ON_REFUSAL : WebLimit.Report.ALWAYS);
        return new WebLimit(
                policy,
                policy.limit(name),
                key,
                methods,
                resource,
                report,
                refundOn,
                reply(definition, properties.response()));
    }

    private void checkStage(ConfigLocation place, WebPolicy policy, PolicyProperties properties) {
        if (policy.stage() == WebPolicy.Stage.BEFORE_AUTHENTICATION) {
            if (!properties.exempt().authorities().isEmpty()) {
                throw place.at("exempt.authorities")
                        .mistake("nobody has an authority before authentication. Exempt by address or bean");
            }
        }
        policy.scope().paths().forEach(pattern -> checkNotLogin(place.at("paths"), policy, pattern));
    }

    void checkNotLogin(ConfigLocation place, WebPolicy policy, PathPattern pattern) {
        if (policy.stage() == WebPolicy.Stage.AFTER_AUTHENTICATION
                && !policy.limits().isEmpty()
                && policy.scope().methods().contains("POST")
                && !pattern.hasPatternSyntax()
                && security.isLoginUrl(pattern.getPatternString())) {
            throw place.mistake(
                    "Spring Security answers " + pattern
                            + " itself, so this limit would never see a sign-in. Use a policy with stage: before-authentication");
        }
    }

    private Reply reply(Definition definition, LimitProperties.Texts texts) {
        PolicyProperties policy = definition.properties();
        return new Reply(
                requireNonNullElse(setting(policy, ResponseProperties::headers), HeaderStyle.RATELIMIT),
                requireNonNullElse(setting(policy, ResponseProperties::retryAfter), true),
                writer(definition.place().at("response.body"), setting(policy, ResponseProperties::body)),
                first(texts.title(), setting(policy, ResponseProperties::title)),
                first(texts.message(), setting(policy, ResponseProperties::message)),
                first(texts.code(), setting(policy, ResponseProperties::code)),
                first(texts.url(), setting(policy, ResponseProperties::url)));
    }

    private RefusalWriter writer(ConfigLocation place, ResponseProperties.@Nullable BodyFormat format) {
        if (format != null && format != ResponseProperties.BodyFormat.CUSTOM) {
            return Body.valueOf(format.name());
        }
        RefusalWriter own = beans.getBeanProvider(RefusalWriter.class).getIfUnique();
        int count = own != null ? 1 : beans.getBeanNamesForType(RefusalWriter.class).length;
        if (own == null && (format != null || count > 1)) {
            throw place.mistake("a custom body needs one RefusalWriter bean, and there are " + count
                    + ". Declare one, or mark one @Primary");
        }
        return requireNonNullElse(own, Body.PROBLEM);
    }

    private Exemptions exemptions(ConfigLocation place, ExemptProperties properties, Exemptions inherited) {
        return new Exemptions(
                joined(inherited.addresses(), place.at("addresses"), properties.addresses(), AddressRange::parse),
                joined(inherited.authorities(), place.at("authorities"), properties.authorities(), String::strip),
                joined(inherited.beans(), place.at("beans"), properties.beans(), name -> bean(name, Exemption.class)));
    }

    private List<PathPattern> patterns(ConfigLocation place, List<String> paths) {
        return joined(List.of(), place, paths, path -> {
            if (path.isBlank() || path.strip().contains(" /") || path.contains("://")) {
                throw new IllegalArgumentException("'" + path
                        + "' is not a path pattern. Write one such as /api/**, and put methods under 'methods'");
            }
            try {
                return parser.parse(parser.initFullPathPattern(path.strip()));
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException(
                        "'" + path + "' is not a Spring MVC path pattern: " + e.getMessage(), e);
            }
        });
    }

    private <T> T bean(String name, Class<T> type) {
        try {
            return beans.getBean(name.strip(), type);
        } catch (BeansException e) {
            throw new IllegalArgumentException(
                    "no %s bean is named '%s'. Declare it, or use one of %s"
                            .formatted(type.getSimpleName(), name, List.of(beans.getBeanNamesForType(type))),
                    e);
        }
    }

    private <T> @Nullable T setting(PolicyProperties policy, Function<ResponseProperties, @Nullable T> setting) {
        return first(setting.apply(policy.response()), setting.apply(catalog.response()));
    }

    private static <T> @Nullable T first(@Nullable T preferred, @Nullable T other) {
        return preferred != null ? preferred : other;
    }

    private static <T> List<T> joined(
            List<T> inherited, ConfigLocation place, List<String> texts, Function<String, T> reader) {
        return place.read(() ->
                Stream.concat(inherited.stream(), texts.stream().map(reader)).toList());
    }
}
