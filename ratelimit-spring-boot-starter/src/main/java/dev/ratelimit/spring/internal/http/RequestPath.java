package dev.ratelimit.spring.internal.http;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;

/**
 * A request's path, in each form by which it may reach a handler. Most requests have one. A servlet with a prefix adds
 * the path within it, and a path with empty or dot segments adds the one that a container or a proxy would make of it.
 */
public final class RequestPath {

    /** One spelling, relative to the context path. */
    public static final class Form {

        private final String text;
        private final boolean plain;
        private @Nullable PathContainer container;

        private Form(String text) {
            this.text = text;
            this.plain = text.indexOf('%') < 0 && text.indexOf(';') < 0;
        }

        /** Decoded and without parameters. An encoded slash stays encoded, so that a segment stays one. */
        String decoded() {
            return plain
                    ? text
                    : "/"
                            + segments()
                                    .map(segment -> segment.valueToMatch().isEmpty()
                                            ? ";"
                                            : segment.valueToMatch().replace("/", "%2F"))
                                    .collect(joining("/"));
        }

        Map<String, String> variables(PathPattern pattern) {
            PathPattern.PathMatchInfo info = pattern.matchAndExtract(container());
            return info == null ? Map.of() : info.getUriVariables();
        }

        private boolean matches(PathPattern pattern) {
            return plainlyMatches(pattern.getPatternString()) || pattern.matches(container());
        }

        private PathContainer container() {
            if (container == null) {
                container = PathContainer.parsePath(text);
            }
            return container;
        }

        /**
         * Recognises the commonest matches without parsing the path: by literal segments, whole-segment variables and a
         * final {@code /**}. False only means that the pattern must be asked.
         */
        private boolean plainlyMatches(String pattern) {
            int at = 0;
            for (int i = 0; plain && i < pattern.length(); i++) {
                char c = pattern.charAt(i);
                if (c == '/' && i + 3 == pattern.length() && pattern.endsWith("/**")) {
                    return at == text.length() || text.charAt(at) == '/';
                }
                int close = c == '{' ? endOfVariable(pattern, i) : -1;
                if (close > 0 && at < text.length() && text.charAt(at) != '/') {
                    int slash = text.indexOf('/', at);
                    at = slash < 0 ? text.length() : slash;
                    i = close;
                } else if (c == '{' || c == '*' || c == '?' || at == text.length() || text.charAt(at++) != c) {
                    return false;
                }
            }
            return plain && at == text.length();
        }

        /** The closing brace of a variable that is a whole segment and has no condition; or -1. */
        private static int endOfVariable(String pattern, int open) {
            int close = open + 1;
            while (close < pattern.length() && Character.isJavaIdentifierPart(pattern.charAt(close))) {
                close++;
            }
            boolean whole = pattern.charAt(open - 1) == '/'
                    && (close + 1 == pattern.length() || pattern.startsWith("}/", close));
            return whole ? close : -1;
        }

        private boolean isTidy() {
            return plain && !text.contains("//") && !text.contains("/.") && !(text.length() > 1 && text.endsWith("/"));
        }

        private Form tidied() {
            List<String> kept = new ArrayList<>();
            segments().forEach(segment -> {
                String name = segment.valueToMatch();
                if (name.equals("..") && !kept.isEmpty()) {
                    kept.remove(kept.size() - 1);
                } else if (!name.isEmpty() && !name.equals(".") && !name.equals("..")) {
                    kept.add(segment.value());
                }
            });
            return new Form("/" + String.join("/", kept));
        }

        private Stream<PathContainer.PathSegment> segments() {
            return container().elements().stream()
                    .filter(PathContainer.PathSegment.class::isInstance)
                    .map(PathContainer.PathSegment.class::cast);
        }
    }

    /** Each reading is the path within the context, and perhaps that within the servlet. The first is as sent. */
    final List<List<Form>> readings;

    private RequestPath(List<List<Form>> readings) {
        this.readings = readings;
    }

    private static RequestPath sentAs(List<Form> sent) {
        return new RequestPath(
                sent.get(0).isTidy()
                        ? List.of(sent)
                        : List.of(sent, sent.stream().map(Form::tidied).toList()));
    }

    /** A path within the context, as it was sent. */
    public static RequestPath of(String path) {
        return sentAs(List.of(new Form(path.isEmpty() ? "/" : path)));
    }

    /** The same for a servlet with a prefix, and the path within that servlet. */
    public static RequestPath of(String inContext, String inServlet) {
        return sentAs(List.of(new Form(inContext), new Form(inServlet)));
    }

    /** For a request that is routed by either path. The one that charges more counts. */
    public RequestPath or(RequestPath other) {
        return new RequestPath(
                Stream.concat(readings.stream(), other.readings.stream()).toList());
    }

    /** The form that a handler's pattern matches, which never includes the servlet's prefix. */
    @Nullable
    Form inDispatcher(PathPattern pattern) {
        for (List<Form> reading : readings) {
            Form form = reading.get(reading.size() - 1);
            if (form.matches(pattern)) {
                return form;
            }
        }
        return null;
    }

    /** The readings, without the paths within the servlet. */
    List<List<Form>> inContext() {
        return readings.stream().map(reading -> reading.subList(0, 1)).toList();
    }

    /** Tells whether every reading is a path, or lies beneath it. */
    boolean isAlwaysUnder(String prefix) {
        for (List<Form> reading : readings) {
            String path = reading.get(reading.size() - 1).text;
            if (!path.startsWith(prefix) || (path.length() > prefix.length() && path.charAt(prefix.length()) != '/')) {
                return false;
            }
        }
        return true;
    }

    /** The first of the forms that a pattern matches. */
    static @Nullable Form matching(PathPattern pattern, List<Form> reading) {
        for (Form form : reading) {
            if (form.matches(pattern)) {
                return form;
            }
        }
        return null;
    }
}
