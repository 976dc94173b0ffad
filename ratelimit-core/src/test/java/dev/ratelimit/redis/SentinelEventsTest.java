package dev.ratelimit.redis;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.fixtures.RedisProcess;
import io.lettuce.core.RedisURI;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A plain Redis publishes the events, since a real sentinel cannot be made to. */
class SentinelEventsTest {

    @AutoClose
    private final RedisProcess sentinel = RedisProcess.start();

    @AutoClose
    private final Connector connector = TestRedisStores.connector();

    private final BlockingQueue<Address> heard = new LinkedBlockingQueue<>();
    private final SentinelEvents events = new SentinelEvents(
            Seeds.of(RedisURI.Builder.sentinel("127.0.0.1", sentinel.port(), "limits")
                    .build()),
            connector,
            heard::add);

    @BeforeEach
    void listen() {
        await().until(() -> {
            events.keepListening();
            return sentinel.admin().pubsubNumpat() == 1;
        });
    }

    @Test
    void onlyTheEventsOfItsOwnMasterAreFollowed() throws InterruptedException {
        sentinel.admin().publish("+selected-slave", "slave id other 1 @ sessions old 9");
        sentinel.admin().publish("+switch-master", "sessions old 9 other 1");
        sentinel.admin().publish("+sdown", "slave id down 1 @ limits old 9");
        sentinel.admin().publish("+selected-slave", "slave id chosen 2 @ limits old 9");
        sentinel.admin().publish("+switch-master", "limits old 9 promoted 3");

        assertThat(heard.poll(10, SECONDS)).hasToString("chosen:2");
        assertThat(heard.poll(10, SECONDS)).hasToString("promoted:3");
        assertThat(events.announced()).hasToString("promoted:3");
    }

    @Test
    void anAbortedFailoverIsForgottenAtOnce() throws InterruptedException {
        sentinel.admin().publish("+selected-slave", "slave id chosen 2 @ limits old 9");
        assertThat(heard.poll(10, SECONDS)).isNotNull();

        sentinel.admin().publish("-failover-abort-slave-timeout", "master limits old 9");

        // An announcement lapses by itself after five seconds.
        await().atMost(4, SECONDS).until(() -> events.announced() == null);
    }

    @Test
    void aSubscriptionThatIsCutIsRenewed() throws InterruptedException {
        sentinel.call("CLIENT", "KILL", "TYPE", "pubsub");

        listen();

        sentinel.admin().publish("+switch-master", "limits old 9 promoted 3");
        assertThat(heard.poll(10, SECONDS)).hasToString("promoted:3");
    }
}
