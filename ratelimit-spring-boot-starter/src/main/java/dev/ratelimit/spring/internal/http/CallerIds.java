package dev.ratelimit.spring.internal.http;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.internal.policy.Source;
import java.text.Normalizer;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Gives a caller's id the one spelling by which requests are counted, however a client or a person has written it. */
public final class CallerIds {

    private static final String IP = Source.Type.IP.kind();
    private static final String PARAM = Source.Type.PARAM.kind();

    /** Normalizing can make a text 18 times as long, and takes more than linear time, so only this much of it is. */
    private static final int MAX_NORMALIZED = 256;

    private static final Pattern FINAL_SIGMA = Pattern.compile("(?<=\\p{L})Σ(?!\\p{L})");

    private CallerIds() {}

    /** The caller as a request would be counted: an IPv6 address as its /64, and a parameter folded. */
    public static Caller asCounted(Caller caller) {
        if (caller.isOnlyDigest()) {
            return caller;
        }
        if (caller.kind().indexOf('+') < 0) {
            return partAsCounted(caller);
        }
        List<Caller> parts =
                caller.parts().stream().map(CallerIds::partAsCounted).toList();
        return parts.equals(caller.parts()) ? caller : caller.countedAs(Caller.combining(parts));
    }

    /**
     * Folds a parameter, so that spellings that a sign-in may take for one name become one key. Folding too much only
     * makes two names share a limit, so accents and invisible characters go as well: many databases ignore them.
     */
    static String fold(String value) {
        String kept = visible(value);
        int start = 0;
        int end = kept.length();
        while (start < end && Character.isSpaceChar(kept.charAt(start))) {
            start++;
        }
        while (end > start && Character.isSpaceChar(kept.charAt(end - 1))) {
            end--;
        }
        int split = Math.min(end, start + MAX_NORMALIZED);
        String upper = visible(Normalizer.normalize(kept.substring(start, split), Normalizer.Form.NFKD)
                .toUpperCase(Locale.ROOT));
        // The JDK takes quadratic time to find the sigmas that end a word.
        String sigmas = upper.indexOf('Σ') < 0
                ? upper
                : FINAL_SIGMA.matcher(upper).replaceAll("ς").replace('Σ', 'σ');
        StringBuilder folded = new StringBuilder(sigmas.toLowerCase(Locale.ROOT));
        for (int i = split; i < end; i++) {
            folded.append(Character.toLowerCase(kept.charAt(i)));
        }
        return folded.toString().strip();
    }

    private static Caller partAsCounted(Caller part) {
        boolean address = part.kind().equals(IP);
        if (!(address || part.kind().equals(PARAM)) || isPlain(part.id())) {
            return part;
        }
        String id = address ? Addresses.group(part.id()) : fold(part.id());
        return id.isEmpty() || id.equals(part.id()) ? part : part.countedAs(Caller.of(part.kind(), id));
    }

    /** Most ids are an IPv4 address or a name in lower case, and need no parsing. */
    private static boolean isPlain(String id) {
        for (int i = 0; i < id.length(); i++) {
            char c = id.charAt(i);
            if (!((c >= '0' && c <= '9') || c == '.' || (c >= 'a' && c <= 'z'))) {
                return false;
            }
        }
        return true;
    }

    private static String visible(String text) {
        StringBuilder kept = new StringBuilder(Math.min(text.length(), MAX_NORMALIZED));
        text.codePoints()
                .filter(c -> !Character.isISOControl(c)
                        && (c < 0x300 || c > 0x36F)
                        && Character.getType(c) != Character.FORMAT)
                .forEach(kept::appendCodePoint);
        return kept.toString();
    }
}
