package dev.ratelimit.spring;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.ratelimit.fixtures.RedisCluster;
import dev.ratelimit.fixtures.RedisProcess;
import io.lettuce.core.api.StatefulRedisConnection;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPInputStream;

/** Instances of applications on a Redis of their own, as users would configure them. */
final class Deployment implements AutoCloseable {
    enum On {
        SERVER,
        CLUSTER
    }

    private static final String GZIP_START = "\u001f\u008b\b";

    final List<RedisProcess> servers;
    private final String settings;
    private final List<App> apps = new ArrayList<>();

    Deployment(On redis) {
        if (redis == On.SERVER) {
            servers = List.of(RedisProcess.start());
            settings = "ratelimit.redis.url: " + servers.get(0).url();
        } else {
            RedisCluster cluster = new RedisCluster();
            servers = List.of(cluster.node(0), cluster.node(1), cluster.node(2));
            settings = "spring.data.redis.cluster.nodes: '" + cluster.addresses() + "'";
        }
    }

    App start(App.Stack stack, String yaml, Class<?>... classes) {
        App app = stack.start(
                App.On.AS_CONFIGURED,
                settings + "\nratelimit.store: redis\nratelimit.redis.timeout: 10s\n" + yaml,
                classes);
        apps.add(app);
        return app;
    }

    /** Every key and value, also as unpacked, with no zero bytes, so that UTF-16 reads like ASCII. */
    String contents() throws IOException {
        StringBuilder all = new StringBuilder();
        for (RedisProcess server : servers) {
            try (StatefulRedisConnection<byte[], byte[]> connection = server.connectBinary()) {
                for (String key : server.admin().keys("*")) {
                    byte[] value = requireNonNullElse(connection.sync().get(key.getBytes(UTF_8)), new byte[0]);
                    String text = new String(value, ISO_8859_1);
                    all.append(key).append(text);
                    for (int at = text.indexOf(GZIP_START); at >= 0; at = text.indexOf(GZIP_START, at + 1)) {
                        all.append(unpacked(new ByteArrayInputStream(value, at, value.length - at)));
                    }
                }
            }
        }
        return all.toString().replace("\0", "");
    }

    @Override
    public void close() {
        apps.forEach(App::close);
        servers.forEach(RedisProcess::close);
    }

    private static String unpacked(InputStream packed) {
        try {
            return new String(new GZIPInputStream(packed).readAllBytes(), ISO_8859_1);
        } catch (IOException onlyLookedLikeIt) {
            return "";
        }
    }
}
