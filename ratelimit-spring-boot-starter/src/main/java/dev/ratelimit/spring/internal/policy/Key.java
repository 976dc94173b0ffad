package dev.ratelimit.spring.internal.policy;

import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** What a limit counts by. Each combination of its parts' values counts apart. */
public record Key(List<Source> parts) {

    public static final Key CALLER = new Key(List.of(Source.CALLER));
    public static final Key IP = new Key(List.of(new Source(Source.Type.IP, "")));

    /** The most keys that one request may give one limit. */
    public static final int MAX_VALUES = 4;

    private static final int MAX_PARTS = 8;
    private static final Set<Source.Type> TYPES = EnumSet.range(Source.Type.CALLER, Source.Type.BEAN);

    /** Reads one part, or a list. Where only text can be written, a list stands in square brackets. */
    public static Key parse(List<String> texts) {
        String all = String.join(",", texts).strip();
        List<String> items = all.startsWith("[") && all.endsWith("]")
                ? List.of(all.substring(1, all.length() - 1).split(",", -1))
                : texts;
        List<Source> parts = items.stream().map(Key::part).toList();
        if (parts.size() > MAX_PARTS || Set.copyOf(parts).size() < parts.size()) {
            throw new IllegalArgumentException(
                    "a key may have up to " + MAX_PARTS + " parts, and each only once. Remove some from " + parts);
        }
        Key key = new Key(parts);
        if (parts.size() > 1 && key.has(Source.Type.GLOBAL)) {
            throw new IllegalArgumentException(
                    "'global' counts all requests together, so it cannot be part of a list. Remove it");
        }
        return key;
    }

    public static InvalidRequestException tooManyValues(Source part) {
        return new InvalidRequestException("'" + part.name() + "' has too many different values. Send one.");
    }

    public boolean has(Source.Type type) {
        return parts.stream().anyMatch(part -> part.type() == type);
    }

    public boolean needsPrincipal() {
        return has(Source.Type.CALLER) || has(Source.Type.CLAIM);
    }

    @Override
    public String toString() {
        return parts.size() == 1 ? parts.get(0).toString() : parts.toString();
    }

    private static Source part(String text) {
        Source part = Source.parse(text, TYPES);
        if (part == null) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not a key. Use caller, ip, global, route, header:<name>,"
                            + " path:<variable>, param:<name>, query:<name>, claim:<name> or bean:<name>; or a list of them in square brackets");
        }
        return part;
    }
}
