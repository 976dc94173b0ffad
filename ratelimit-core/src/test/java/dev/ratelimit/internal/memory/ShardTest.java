package dev.ratelimit.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.Digest;
import org.junit.jupiter.api.Test;

/** A shard that has room. {@code MemoryBoundTest} has the full ones. */
class ShardTest {

    private final Shard shard = new Shard(new Shard.Bound(1 << 20, 1, () -> {}));

    @Test
    void whatHasEndedIsDroppedOnceAMinuteAndNoChargeFindsIt() {
        Entry ended = file("ended", 10_000);
        Entry inGrace = file("in grace", 59_001);

        shard.tidy(60_000);
        assertThat(shard.all()).containsExactly(ended, inGrace);

        shard.tidy(60_001);
        assertThat(shard.all()).containsExactly(inGrace);
        assertThat(Shard.isCounted(ended)).isFalse();
        assertThat(Shard.isCounted(inGrace)).isTrue();
    }

    @Test
    void noChargeFindsWhatWasRemoved() {
        Entry removed = file("removed", 10_000);

        shard.remove(Digest.of("removed"));

        assertThat(shard.all()).isEmpty();
        assertThat(removed.filedBytes).isZero();
    }

    private Entry file(String key, long expiry) {
        Entry entry = new BucketState();
        entry.expiry = expiry;
        shard.file(Digest.of(key), entry);
        return entry;
    }
}
