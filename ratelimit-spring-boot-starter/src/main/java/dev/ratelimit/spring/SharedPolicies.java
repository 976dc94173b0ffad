package dev.ratelimit.spring;

import dev.ratelimit.store.StoreException;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Changes the policies of all instances of this application, through the store. Thread-safe. Every method blocks.
 *
 * <p>Each instance checks a published set as at start-up. It takes the set whole, or keeps its old one and says why in
 * {@link #status()}. The set stays in effect through restarts and deploys, until the next one or {@link
 * #returnToDeployed}.
 */
public interface SharedPolicies {
    /**
     * Checks a set of named policies, stores it, and takes it into effect here. Other instances follow within a second,
     * plus the time that their check takes.
     *
     * @param yaml as for {@link Policies#replace}
     * @param by who makes the change, in up to 200 characters
     * @throws RateLimitConfigurationException if the set is not valid here, in which case nothing is stored
     * @throws StoreException if the store did not confirm it, in which case this instance does not change by itself
     * @throws IllegalStateException if the application has not started, or limiting is turned off
     */
    Version publish(String yaml, String by);

    /**
     * Makes every instance use the policies of its own environment again.
     *
     * @param by who makes the change, in up to 200 characters
     * @throws StoreException if the store did not confirm it, in which case this instance does not change by itself
     * @throws IllegalStateException if the application has not started, or limiting is turned off
     */
    Version returnToDeployed(String by);

    /** Tells which policies each instance has. */
    Status status();

    /**
     * One change. It is also published as an application event, on the instance that made it.
     *
     * @param number counts up from 1
     * @param deployed whether it is a return to the deployed configuration
     */
    record Version(long number, boolean deployed, Instant at, String by) {}

    /** Where an instance's policies come from. */
    enum Source {
        /** Its environment. */
        DEPLOYED,
        /** {@link #publish}. */
        PUBLISHED,
        /** {@link Policies#replace}, on that instance. */
        REPLACED
    }

    /**
     * One running instance. One that has died is listed for up to a minute more.
     *
     * @param name its process id and host
     * @param self whether it is the one that was asked
     * @param version the number of the published set in effect, or 0 for another source
     * @param problem why it did not take the latest version
     */
    record Instance(
            String name,
            boolean self,
            Source source,
            long version,
            @Nullable String problem,
            Instant reportedAt) {}

    /**
     * The latest change, and who has followed it.
     *
     * @param latest null if nothing was ever published
     * @param complete false if the store did not answer, so that only this instance is listed
     */
    record Status(@Nullable Version latest, List<Instance> instances, boolean complete) {}
}
