package dev.ratelimit.spring.internal.http;

import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Builds what becomes a JSON object. */
public final class JsonMembers {

    private JsonMembers() {}

    /** Pairs of a name and a value. Absent values are left out. */
    public static Map<String, Object> of(@Nullable Object... pairs) {
        Map<String, Object> members = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            Object value = pairs[i + 1];
            if (value != null) {
                members.put(String.valueOf(pairs[i]), value);
            }
        }
        return members;
    }
}
