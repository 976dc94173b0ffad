package dev.ratelimit.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.LogCapture;
import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import dev.ratelimit.fixtures.ShardingProxy;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Digest;
import dev.ratelimit.store.SharedTable;
import dev.ratelimit.store.SharedTable.Row;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharedTableTest {
    private static final Digest A = Digest.of("a");
    private static final Digest B = Digest.of("b");

    private final Deque<AutoCloseable> opened = new ArrayDeque<>();
    private final FakeClock clock = new FakeClock();

    @AfterEach
    void close() throws Exception {
        for (AutoCloseable resource : opened) {
            resource.close();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "server with the documented ACL", "cluster", "BY_FIRST_KEY", "ONE_SLOT"})
    void twoInstancesSeeOneTable(String deployment) {
        List<Store> stores;
        if (deployment.equals("memory")) {
            Store store = new MemoryStore(clock, 1 << 20);
            stores = List.of(store, store);
        } else {
            RedisURI uri = start(deployment);
            stores = List.of(onClock(uri), onClock(uri));
        }
        SharedTable one = stores.get(0).table("rows", 3);
        SharedTable two = stores.get(1).table("rows", 3);
        one.put(A, bytes("before"), SharedTable.NEVER);

        Map<Digest, String> seen = watch(two);
        assertThat(seen).isEqualTo(Map.of(A, "before"));
        one.put(A, bytes("after"), SharedTable.NEVER);
        one.put(B, new byte[3 << 20], clock.millis() + 60_000);
        await().until(() -> "after".equals(seen.get(A)) && seen.containsKey(B));
        assertThat(seen.get(B)).hasSize(3 << 20);
        assertThat(one.remove(A)).isNotNull();
        assertThat(two.remove(A)).isNull();
        await().until(() -> !seen.containsKey(A));

        clock.advance(60_000);
        assertThat(two.get(B)).isNull();
        CompletableFuture<?> other = CompletableFuture.runAsync(() -> count(one));
        count(two);
        other.join();
        assertThat(one.read())
                .singleElement()
                .satisfies(row -> assertThat(row.value()).hasSize(100));

        one.put(B, bytes("2"), clock.millis() + 1_000);
        one.put(Digest.of("c"), bytes("3"), SharedTable.NEVER);
        assertThatThrownBy(() -> two.put(Digest.of("d"), bytes("4"), SharedTable.NEVER))
                .hasMessageContaining("room for 3 rows");
        two.put(Digest.of("c"), bytes("replaced"), SharedTable.NEVER);
        clock.advance(1_000);
        two.put(Digest.of("d"), bytes("4"), SharedTable.NEVER);
        assertThat(one.read()).hasSize(3);
        assertThat(stores.get(0).table("others", 3).read()).isEmpty();
    }

    @Test
    void aRedisThatRestartsEmptyGetsTheRowsBackAndOneThatIsFlushedDoesNot() {
        RedisProcess redis = keep(RedisProcess.start());
        SharedTable one = connect(redis.uri()).table("rows", 9);
        SharedTable two = connect(redis.uri()).table("rows", 9);
        watch(one);
        one.put(A, bytes("a"), SharedTable.NEVER);
        Map<Digest, String> seen = watch(two);

        redis.kill();
        assertThatThrownBy(() -> two.put(B, bytes("b"), SharedTable.NEVER)).isInstanceOf(StoreException.class);
        assertThatThrownBy(two::read).isInstanceOf(StoreException.class);
        assertThat(two.rows()).extracting(Row::key).containsExactly(A);
        redis.launch();
        SharedTable later = connect(redis.uri()).table("rows", 9);
        await().ignoreExceptions()
                .until(() -> later.read().size() == 1
                        && one.read().size() == 1
                        && two.read().size() == 1);
        assertThat(seen).isEqualTo(Map.of(A, "a"));

        redis.admin().flushall();
        await().until(() -> seen.isEmpty() && one.rows().isEmpty());
        assertThat(later.read()).isEmpty();
    }

    @Test
    void instancesFollowAReplicaThatLacksTheLastChange() throws Exception {
        RedisProcess primary = keep(RedisProcess.start());
        RedisProcess replica = keep(RedisProcess.start("replicaof 127.0.0.1 " + primary.port()));
        FaultyProxy address = keep(new FaultyProxy(primary));
        SharedTable table = connect(address.uri()).table("rows", 9);
        Map<Digest, String> seen = watch(table);
        await().until(() -> replica.admin().info("replication").contains("master_link_status:up"));
        table.put(A, bytes("copied"), SharedTable.NEVER);
        primary.awaitCopyOn(replica);
        replica.admin().replicaofNoOne();
        table.put(A, bytes("lost"), SharedTable.NEVER);
        await().until(() -> "lost".equals(seen.get(A)));

        address.leadTo(replica);

        await().until(() -> "copied".equals(seen.get(A)));
    }

    @Test
    void aChangeThatFailedIsNotMadeLater() {
        RedisProcess redis = keep(RedisProcess.start());
        SharedTable table = connect(redis.uri()).table("rows", 9);

        // Between the read and the write.
        assertThatThrownBy(() -> table.update(A, current -> {
                    redis.pause();
                    return new Row(A, bytes("late"), SharedTable.NEVER);
                }))
                .hasMessageContaining("did not confirm");
        redis.resume();
        assertThat(connect(redis.uri()).table("rows", 9).read()).isEmpty();

        SharedTable fresh = connect(redis.uri()).table("rows", 9);
        redis.admin().configSet("maxmemory", "1");
        assertThatThrownBy(() -> fresh.put(A, bytes("a"), SharedTable.NEVER)).hasMessageContaining("OOM");
        assertThat(fresh.rows()).isEmpty();
    }

    @Test
    void aDamagedPageIsReportedAndReplaced() {
        RedisProcess redis = keep(RedisProcess.start());
        connect(redis.uri()).table("rows", 9).put(A, new byte[777], SharedTable.NEVER);
        redis.admin().keys("*").stream()
                .filter(key -> redis.admin().strlen(key) == 777 + 28)
                .forEach(key -> redis.admin().set(key, "x".repeat(40)));

        try (LogCapture log = new LogCapture()) {
            SharedTable table = connect(redis.uri()).table("rows", 9);
            assertThat(table.read()).isEmpty();
            assertThat(log.lines()).anyMatch(line -> line.contains("damaged"));
            table.put(A, bytes("a"), SharedTable.NEVER);
        }
        assertThat(connect(redis.uri()).table("rows", 9).read()).hasSize(1);
    }

    @Test
    void aStoreThatKeepsNoTablesRefusesChanges() {
        Store wrapper = operations -> CompletableFuture.completedFuture(List.of());

        assertThatThrownBy(() -> wrapper.table("rows", 9).put(A, bytes("a"), SharedTable.NEVER))
                .hasMessageContaining("Store.table");
    }

    private RedisURI start(String deployment) {
        if (deployment.equals("cluster")) {
            return keep(new RedisCluster()).uris().get(0);
        }
        if (!deployment.startsWith("server")) {
            return keep(new ShardingProxy(ShardingProxy.Kind.valueOf(deployment)))
                    .uri();
        }
        RedisProcess redis =
                keep(RedisProcess.start("user app on >secret ~rl:* +eval +evalsha +mget +set +time +ping"));
        return RedisURI.create("redis://app:secret@127.0.0.1:" + redis.port());
    }

    private Store onClock(RedisURI uri) {
        return keep(TestRedisStores.onClock(RedisStore.builder(uri), clock)
                .timeout(Duration.ofSeconds(10))
                .connect());
    }

    private Store connect(RedisURI uri) {
        return keep(TestRedisStores.savingApart(RedisStore.builder(uri))
                .timeout(Duration.ofMillis(700))
                .connect());
    }

    private <T extends AutoCloseable> T keep(T resource) {
        opened.push(resource);
        return resource;
    }

    private static void count(SharedTable table) {
        IntStream.range(0, 50)
                .forEach(i -> table.update(
                        A, row -> new Row(A, new byte[row == null ? 1 : row.value().length + 1], SharedTable.NEVER)));
    }

    private static Map<Digest, String> watch(SharedTable table) {
        Map<Digest, String> seen = new ConcurrentHashMap<>();
        table.watch((added, removed) -> {
            removed.forEach(row -> seen.remove(row.key()));
            added.forEach(row -> seen.put(row.key(), new String(row.value(), UTF_8)));
        });
        return seen;
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
