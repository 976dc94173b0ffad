package dev.ratelimit.spring.test;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.annotation.Import;

/**
 * Put beside {@code @SpringBootTest} or {@code @WebMvcTest}: the limits apply in memory, with no Redis, on a clock that
 * stands still. Inject a {@link RateLimitTester} to move it, and to reset usage.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@ImportAutoConfiguration
@Import(TesterConfiguration.class)
public @interface AutoConfigureRateLimits {}
