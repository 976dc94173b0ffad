package dev.ratelimit.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class DigestTest {

    @Test
    void aScopeChangesAllButTheFirst32Bits() {
        assertThat(new Digest(0x1111_1111_2222_2222L, 0x0FL).within(new Digest(-1, 0x3CL)))
                .isEqualTo(new Digest(0x1111_1111_DDDD_DDDDL, 0x33L));
    }

    @Test
    void digestsWhoseHashCodesCollideStillHaveAnOrder() {
        List<Digest> colliding = List.of(new Digest(1, 7), new Digest(1, 7 + (1L << 32)), new Digest(2, 7));

        assertThat(colliding).extracting(Digest::hashCode).containsOnly(7);
        assertThat(new TreeSet<>(colliding)).containsExactlyElementsOf(colliding);
    }
}
