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
import dev.ratelimit.fixtures.RedisSentinels;
import dev.ratelimit.fixtures.ShardingProxy;
import dev.ratelimit.internal.Digest;
import dev.ratelimit.internal.SharedTable;
import dev.ratelimit.internal.SharedTable.Row;
import dev.ratelimit.memory.MemoryStore;
import dev.ratelimit.store.Store;
import dev.ratelimit.store.StoreException;
import io.lettuce.core.KillArgs;
import io.lettuce.core.MigrateArgs;
import io.lettuce.core.RedisURI;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharedTableTest {
    private static final Digest A = Digest.of("a");
    private static final Digest B = Digest.of("b");
    private static final Duration PATIENCE = Duration.ofSeconds(40);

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

        LogCapture log = keep(new LogCapture());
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
        assertThat(log.lines()).anyMatch(line -> line.contains("Redis has lost some of the rows"));

        redis.admin().flushall();
        await().until(() -> seen.isEmpty() && one.rows().isEmpty());
        assertThat(later.read()).isEmpty();
    }

    @Test
    void aTablesKeysExpireAfterItsLastRowUnlessOneHasNoEnd() {
        RedisProcess redis = keep(RedisProcess.start());
        SharedTable table = onClock(redis.uri()).table("rows", 9);
        redis.admin().flushall();

        table.put(A, bytes("a"), clock.millis() + Duration.ofHours(2).toMillis());
        assertThat(redis.admin().keys("*"))
                .map(key -> Math.round(redis.admin().ttl(key) / 3600.0))
                .containsExactlyInAnyOrder(2L, 35 * 24 + 2L, 35 * 24 + 2L);

        table.put(A, bytes("a"), SharedTable.NEVER);
        assertThat(redis.admin().keys("*")).map(redis.admin()::ttl).containsExactly(-1L, -1L, -1L);
    }

    @Test
    void aFlushStandsEvenIfTheTableIsWrittenToBeforeAnInstanceLooks() {
        RedisProcess redis = keep(RedisProcess.start());
        SharedTable one = connect(redis.uri()).table("rows", 9);
        SharedTable two = connect(redis.uri()).table("rows", 9);
        watch(one);

        one.update(A, current -> row(A, "a"));
        // An edit holds the table's lock, and so keeps the poll away.
        one.update(A, current -> {
            redis.admin().flushall();
            two.put(B, bytes("b"), SharedTable.NEVER);
            return current;
        });

        assertThat(one.read()).containsExactly(row(B, "b"));
    }

    @Test
    void aRestartFromAnOlderSnapshotUndoesNoChange() {
        RedisProcess redis = keep(RedisProcess.start());
        SharedTable table = connect(redis.uri()).table("rows", 9);
        watch(table);
        table.put(A, bytes("removed"), SharedTable.NEVER);
        table.put(B, bytes("old"), SharedTable.NEVER);
        redis.admin().save();
        table.remove(A);
        table.put(B, bytes("new"), SharedTable.NEVER);

        redis.kill();
        redis.launch();

        assertThat(readSoon(table)).containsExactly(row(B, "new"));
        assertThat(connect(redis.uri()).table("rows", 9).read()).containsExactly(row(B, "new"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anInstanceThatMissedARemovalDoesNotBringTheRowBack(boolean itReturnsFirst) throws Exception {
        RedisProcess old = keep(RedisProcess.start());
        RedisProcess empty = keep(RedisProcess.start());
        FaultyProxy toRemover = keep(new FaultyProxy(old));
        FaultyProxy toCutOff = keep(new FaultyProxy(old));
        SharedTable remover = connect(toRemover.uri()).table("rows", 9);
        SharedTable cutOff = connect(toCutOff.uri()).table("rows", 9);
        remover.put(A, bytes("a"), SharedTable.NEVER);
        watch(remover);
        watch(cutOff);
        RedisProcess nowhere = keep(RedisProcess.start());
        nowhere.kill();
        toCutOff.leadTo(nowhere);
        remover.remove(A);
        old.kill();

        (itReturnsFirst ? toCutOff : toRemover).leadTo(empty);
        readSoon(itReturnsFirst ? cutOff : remover);
        (itReturnsFirst ? toRemover : toCutOff).leadTo(empty);
        readSoon(itReturnsFirst ? remover : cutOff);

        assertThat(remover.read()).isEmpty();
        assertThat(cutOff.read()).isEmpty();
    }

    @Test
    void aRestartThatAProxyHidesIsNotTakenForAFlush() {
        RedisProcess redis = keep(RedisProcess.start());
        SharedTable table = connect(redis.uri()).table("rows", 9);
        watch(table);
        table.put(A, bytes("a"), SharedTable.NEVER);
        table.refresh();

        // What is left of a restart when the connection stays.
        table.update(A, current -> {
            redis.admin().scriptFlush();
            redis.admin().flushall();
            return current;
        });

        assertThat(table.read()).containsExactly(row(A, "a"));
    }

    @Test
    void aSentinelFailoverToAReplicaThatLagsUndoesNoChange() {
        RedisSentinels group = keep(new RedisSentinels());
        SharedTable one = connect(group.uri()).table("rows", 9);
        watch(one);
        Map<Digest, String> seen = watch(connect(group.uri()).table("rows", 9));
        one.put(A, bytes("removed"), SharedTable.NEVER);
        group.primary.awaitCopyOn(group.replica);
        group.replica.admin().configSet("masterauth", "wrong");
        group.primary.admin().clientKill(KillArgs.Builder.typeSlave());
        one.remove(A);

        group.primary.kill();

        await().atMost(PATIENCE).ignoreException(StoreException.class).until(() -> {
            one.put(B, bytes("b"), SharedTable.NEVER);
            return true;
        });
        await().atMost(PATIENCE).until(() -> seen.containsKey(B));
        assertThat(seen).containsOnlyKeys(B);
        assertThat(readSoon(connect(group.uri()).table("rows", 9))).containsExactly(row(B, "b"));
    }

    @Test
    void onAClusterChangesOutlastAMigrationAndAFailover() {
        RedisCluster cluster = keep(new RedisCluster());
        int slot = Keys.slot(Digest.of("table", "rows"));
        RedisProcess from = cluster.node(RedisCluster.owner(slot));
        int next = (RedisCluster.owner(slot) + 1) % 3;
        RedisProcess to = cluster.node(next);
        RedisProcess replica = cluster.addReplicaOf(next);
        SharedTable one = connect(cluster.uris().get(0)).table("rows", 9);
        Map<Digest, String> seen = watch(connect(cluster.uris().get(0)).table("rows", 9));
        watch(one);
        one.put(A, bytes("a"), SharedTable.NEVER);

        String target = to.admin().clusterMyId();
        to.admin().clusterSetSlotImporting(slot, from.admin().clusterMyId());
        from.admin().clusterSetSlotMigrating(slot, target);
        List<String> keys = from.admin().clusterGetKeysInSlot(slot, 100);
        from.admin().migrate("127.0.0.1", to.port(), 0, 5_000, MigrateArgs.Builder.keys(keys));
        CompletableFuture<?> during = CompletableFuture.runAsync(() -> one.put(B, bytes("b"), SharedTable.NEVER));
        LockSupport.parkNanos(100_000_000);
        List.of(to, from).forEach(node -> node.admin().clusterSetSlotNode(slot, target));
        during.join();
        await().until(() -> seen.size() == 2);

        to.awaitCopyOn(replica);
        to.kill();
        replica.admin().clusterFailover(false, true);
        readSoon(one);
        one.remove(A);
        await().atMost(PATIENCE).until(() -> seen.equals(Map.of(B, "b")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"page", "index", "stamp"})
    void whatRedisEvictsIsStoredAgain(String evicted) {
        RedisProcess redis = keep(RedisProcess.start());
        SharedTable running = connect(redis.uri()).table("rows", 9);
        watch(running);
        Row large = new Row(A, new byte[777], SharedTable.NEVER);
        running.update(A, current -> large);
        running.refresh();
        List<String> bySize = redis.admin().keys("*").stream()
                .filter(key -> redis.admin().ttl(key) < 0)
                .sorted(Comparator.comparing(redis.admin()::strlen))
                .toList();
        redis.admin().del(bySize.get(List.of("stamp", "page", "index").indexOf(evicted)));

        SharedTable later = connect(redis.uri()).table("rows", 9);
        watch(later);

        await().until(() -> later.rows().equals(List.of(large)));
        later.put(B, bytes("b"), SharedTable.NEVER);
        assertThat(running.read()).containsExactlyInAnyOrder(large, row(B, "b"));
    }

    @Test
    void anInstanceHearsOfChangesWhileItStoresManyOnASlowRedis() {
        RedisURI uri = keep(RedisProcess.start()).uri();
        SharedTable importer = connect(uri).table("rows", 99);
        SharedTable other = connect(uri).table("rows", 99);
        Map<Digest, String> seen = watch(importer);
        List<Boolean> heard = new ArrayList<>();
        Map<Digest, SharedTable.Edit> edits = new HashMap<>();
        for (long page = 0; page < 4; page++) {
            Digest key = new Digest(0, page << 56);
            edits.put(key, current -> {
                heard.add(seen.containsKey(A));
                other.put(A, bytes("a"), SharedTable.NEVER);
                LockSupport.parkNanos(150_000_000);
                return row(key, "imported");
            });
        }

        importer.updateAll(edits, new HashMap<>());

        assertThat(heard).startsWith(false).endsWith(true);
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

    private static List<Row> readSoon(SharedTable table) {
        return await().atMost(PATIENCE).ignoreException(StoreException.class).until(table::read, rows -> true);
    }

    private static Row row(Digest key, String value) {
        return new Row(key, bytes(value), SharedTable.NEVER);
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
