package dev.ratelimit.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class DigestTest {

    @Test
    void aScopeChangesAllButTheFirst32Bits() {
        assertThat(new Digest(0x1111_1111_2222_2222L, 0x0FL).within(new Digest(-1, 0x3CL)))
                .isEqualTo(new Digest(0x1111_1111_DDDD_DDDDL, 0x33L));
    }

    /** The figures are OpenSSL 3.0's, for the key 00 to 0f and no bytes or those same bytes. It prints little-endian. */
    @Test
    void sipHashGivesTheReferenceValues() {
        SipHash empty = new SipHash(0x0706050403020100L, 0x0f0e0d0c0b0a0908L);
        SipHash text = new SipHash(0x0706050403020100L, 0x0f0e0d0c0b0a0908L);
        text.add(new String(new char[] {0x0100, 0x0302, 0x0504, 0x0706, 0x0908, 0x0b0a, 0x0d0c, 0x0f0e}));

        assertThat(empty.finish())
                .isEqualTo(new Digest(Long.reverseBytes(0xE77EBCB22788A5BEL), Long.reverseBytes(0xFD62DB6ADD303001L)));
        assertThat(text.finish())
                .isEqualTo(new Digest(Long.reverseBytes(0xD0A8D95715518EEBL), Long.reverseBytes(0xB513B0F83D9E1793L)));
    }

    @Test
    void everyCharacterAndEveryBoundaryCountsInProcess() {
        Set<Digest> digests = new HashSet<>();
        int count = 0;
        for (int length = 1; length <= 13; length++) {
            for (int place = 0; place < length; place++) {
                for (char other : new char[] {1, 0x100, 0x8000, 0xD800, 0xD801}) {
                    char[] text = new char[length];
                    text[place] = other;
                    for (int cut = 0; cut <= length; cut++, count++) {
                        digests.add(Digest.inProcess(new String(text, 0, cut), new String(text, cut, length - cut)));
                    }
                }
            }
        }

        assertThat(digests).hasSize(count).contains(Digest.inProcess("", "\1"));
    }

    @Test
    void digestsWhoseHashCodesCollideStillHaveAnOrder() {
        List<Digest> colliding = List.of(new Digest(1, 7), new Digest(1, 7 + (1L << 32)), new Digest(2, 7));

        assertThat(colliding).extracting(Digest::hashCode).containsOnly(7);
        assertThat(new TreeSet<>(colliding)).containsExactlyElementsOf(colliding);
    }
}
