package dev.ratelimit.redis;

import dev.ratelimit.fixtures.FaultyProxy;
import dev.ratelimit.fixtures.RedisProcess;

/** Something that goes wrong with a single Redis, and how it ends. */
enum Fault {
    KILLED,
    PAUSED,
    OUT_OF_MEMORY,
    READ_ONLY,
    SLOW,
    /** And an instance is replaced meanwhile. */
    KILLED_DURING_A_DEPLOY,
    SCRIPTS_FLUSHED,
    CUT_BEFORE_REPLY,
    SILENT;

    /** Whether it goes on until {@link #end} is called. */
    boolean lasts() {
        return compareTo(KILLED_DURING_A_DEPLOY) <= 0;
    }

    void begin(RedisProcess redis, FaultyProxy proxy, Load load) {
        switch (this) {
            case KILLED -> redis.kill();
            case PAUSED -> redis.pause();
            case OUT_OF_MEMORY -> redis.admin().configSet("maxmemory", "1");
            case READ_ONLY -> redis.admin().replicaof("127.0.0.1", RedisProcess.freePort());
            case SLOW -> proxy.setLatency(400);
            case KILLED_DURING_A_DEPLOY -> {
                redis.kill();
                load.awaitLocalDecisions();
                load.replaceAnInstance();
            }
            case SCRIPTS_FLUSHED -> redis.admin().scriptFlush();
            case CUT_BEFORE_REPLY -> proxy.cutBeforeNextReply();
            case SILENT -> proxy.goSilent();
        }
    }

    void end(RedisProcess redis, FaultyProxy proxy) {
        switch (this) {
            case KILLED, KILLED_DURING_A_DEPLOY -> redis.launch();
            case SLOW -> proxy.setLatency(0);
            case PAUSED -> redis.resume();
            case OUT_OF_MEMORY -> redis.admin().configSet("maxmemory", "0");
            case READ_ONLY -> redis.admin().replicaofNoOne();
            case SCRIPTS_FLUSHED, CUT_BEFORE_REPLY, SILENT -> {}
        }
    }
}
