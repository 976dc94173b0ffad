package dev.ratelimit.memory;

import dev.ratelimit.StoreContract;
import dev.ratelimit.fixtures.FakeClock;
import dev.ratelimit.store.Store;

class MemoryContractTest extends StoreContract {

    @Override
    protected Store open(FakeClock clock) {
        return new MemoryStore(clock, MemoryStore.DEFAULT_MAX_BYTES);
    }
}
