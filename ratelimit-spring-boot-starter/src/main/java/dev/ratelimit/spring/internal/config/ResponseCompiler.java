package dev.ratelimit.spring.internal.config;

import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.spring.internal.policy.HeaderStyle;
import dev.ratelimit.spring.internal.policy.Report;
import dev.ratelimit.spring.internal.policy.ResponseForm;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Template;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import org.springframework.util.LinkedCaseInsensitiveMap;
import org.springframework.util.StringUtils;

/** Merges the response settings of a limit, its policy and the application. The nearest one wins. */
final class ResponseCompiler {

    private static final Pattern RESOURCE = Pattern.compile("[\\w.-]{1,64}");
    private static final Set<String> RESERVED =
            Set.of("content-length", "content-type", "transfer-encoding", "connection");

    private record Level(ConfigLocation location, ResponseProperties settings) {}

    private final List<Level> levels;

    private ResponseCompiler(List<Level> levels) {
        this.levels = levels;
    }

    static ResponseCompiler of(ResponseProperties application) {
        return new ResponseCompiler(List.of(new Level(ConfigLocation.of("response"), application)));
    }

    /** These settings, beneath those of a policy or a limit. */
    ResponseCompiler under(ConfigLocation owner, ResponseProperties nearer) {
        return new ResponseCompiler(Stream.concat(Stream.of(new Level(owner.at("response"), nearer)), levels.stream())
                .toList());
    }

    ResponseForm compile(ConfigLocation location, LimitProperties limit, Report usualReport) {
        if (limit.response().requestId() != null) {
            throw location.at("response.request-id")
                    .mistake("a limit cannot set this. Move it to the policy's 'response'");
        }
        String resource = StringUtils.hasText(limit.resource()) ? limit.resource() : null;
        if (resource != null && !RESOURCE.matcher(resource).matches()) {
            throw location.at("resource")
                    .mistake(
                            "this name is sent in a header, so use 1 to 64 ASCII letters, digits, dots, hyphens and underscores");
        }
        return under(location, limit.response()).form(resource, requireNonNullElse(limit.report(), usualReport));
    }

    ResponseForm form(@Nullable String resource, Report report) {
        ResponseProperties writer = bodySettings();
        Set<String> own = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        own.addAll(levels.get(0).settings().extraHeaders().keySet());
        List<ResponseForm.Header> extra = new ArrayList<>();
        headers("extra-headers", ResponseProperties::extraHeaders)
                .forEach((name, value) -> extra.add(new ResponseForm.Header(name, value, own.contains(name))));
        return new ResponseForm(
                requireNonNullElse(nearest(ResponseProperties::headers), HeaderStyle.RATELIMIT),
                resource,
                report,
                List.copyOf(extra),
                headers("refusal-headers", ResponseProperties::refusalHeaders),
                requireNonNullElse(nearest(ResponseProperties::retryAfter), true),
                requireNonNullElse(read("status", ResponseProperties::status, ResponseCompiler::status), 429),
                writer.body(),
                writer.template() == null
                        ? null
                        : read(
                                "template",
                                ResponseProperties::template,
                                text -> Template.ofBody(text, nearest(ResponseProperties::contentType))),
                nearest(ResponseProperties::title),
                read("message", ResponseProperties::message, Template::ofMessage),
                nearest(ResponseProperties::code),
                nearest(ResponseProperties::url));
    }

    /** The nearest settings that choose a body, in either way. */
    private ResponseProperties bodySettings() {
        for (Level level : levels) {
            ResponseProperties settings = level.settings();
            if (settings.body() != null && settings.template() != null) {
                throw level.location().mistake("'body' and 'template' both say what the body is. Remove one");
            }
            if (settings.body() != null || settings.template() != null) {
                return settings;
            }
        }
        if (levels.size() > 2 && nearest(ResponseProperties::contentType) != null) {
            throw levels.get(0)
                    .location()
                    .mistake("'content-type' belongs to a 'template', and there is none. Add one, or remove it");
        }
        return ResponseProperties.NONE;
    }

    private Map<String, Template> headers(String property, Function<ResponseProperties, Map<String, String>> setting) {
        Map<String, Template> headers = new LinkedCaseInsensitiveMap<>(Locale.ROOT);
        for (Level level : levels) {
            setting.apply(level.settings()).forEach((name, value) -> {
                ConfigLocation location = level.location().at(property + "." + name);
                if (!Source.isHeaderName(name) || RESERVED.contains(name.toLowerCase(Locale.ROOT))) {
                    throw location.mistake("'" + name + "' is not a header that a limit can set");
                }
                if (value.isEmpty()) {
                    throw location.mistake(
                            "the header has no value. In YAML, put quotes around a placeholder: \"{remaining}\"");
                }
                headers.putIfAbsent(name, location.read(() -> Template.ofHeader(value)));
            });
        }
        return headers;
    }

    private <T> @Nullable T nearest(Function<ResponseProperties, @Nullable T> setting) {
        return read("", setting, value -> value);
    }

    private <T, R> @Nullable R read(
            String property, Function<ResponseProperties, @Nullable T> setting, Function<T, R> reader) {
        for (Level level : levels) {
            T value = setting.apply(level.settings());
            if (value != null) {
                return level.location().at(property).read(() -> reader.apply(value));
            }
        }
        return null;
    }

    private static int status(int status) {
        Assert.isTrue(status >= 400 && status <= 599, "a refusal's status is from 400 to 599");
        return status;
    }
}
