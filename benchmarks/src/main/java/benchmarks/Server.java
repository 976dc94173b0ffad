package benchmarks;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.CallerResolver;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.autoconfigure.RateLimitAutoConfiguration;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.ConsumptionProbe;
import io.lettuce.core.RedisURI;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.http.converter.autoconfigure.HttpMessageConvertersAutoConfiguration;
import org.springframework.boot.servlet.autoconfigure.HttpEncodingAutoConfiguration;
import org.springframework.boot.tomcat.autoconfigure.servlet.TomcatServletWebServerAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.DispatcherServletAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.WebMvcAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.error.ErrorMvcAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Profile;
import org.springframework.core.env.Environment;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A minimal Spring MVC application on Tomcat. Its profile chooses the limiter. */
@Configuration(proxyBeanMethods = false)
@ImportAutoConfiguration({
    TomcatServletWebServerAutoConfiguration.class,
    DispatcherServletAutoConfiguration.class,
    WebMvcAutoConfiguration.class,
    HttpEncodingAutoConfiguration.class,
    HttpMessageConvertersAutoConfiguration.class,
    ErrorMvcAutoConfiguration.class
})
public class Server {

    static final String ACCOUNT = "X-Account";

    public static void main(String[] arguments) {
        SpringApplication.run(Server.class, arguments);
    }

    /** Fails a request whose limiter left no header, as ours does when the decision is not the store's. */
    private static String answer(HttpServletResponse response, String proof) {
        if (!proof.isEmpty() && !response.containsHeader(proof)) {
            response.setStatus(500);
        }
        return "ok";
    }

    @RestController
    static class Plain {

        private final String proof;

        Plain(Environment environment) {
            proof = environment.getProperty("proof", "");
        }

        @GetMapping("/path")
        String path(HttpServletResponse response) {
            return answer(response, proof);
        }

        @GetMapping("/uncovered")
        String uncovered(HttpServletResponse response) {
            return answer(response, "");
        }
    }

    @Profile("ours")
    @RestController
    @ImportAutoConfiguration(RateLimitAutoConfiguration.class)
    static class WithOurs {

        @Bean
        CallerResolver accounts() {
            return request -> Caller.of("account", request.getHeader(ACCOUNT));
        }

        @RateLimited(rate = "1/s", burst = Contender.AMPLE)
        @GetMapping("/annotation")
        String annotation(HttpServletResponse response) {
            return answer(response, "RateLimit-Remaining");
        }
    }

    /** What any limiter that sends these headers must cost. */
    @Profile("headers")
    @Configuration(proxyBeanMethods = false)
    static class WithFixedHeaders {

        @Bean
        Filter headers() {
            return (request, servletResponse, chain) -> {
                HttpServletResponse response = (HttpServletResponse) servletResponse;
                response.setHeader("RateLimit-Limit", "100000000");
                response.setHeader("RateLimit-Remaining", "99999999");
                response.setHeader("RateLimit-Reset", "1");
                chain.doFilter(request, response);
            };
        }
    }

    @Profile("filter")
    @Configuration(proxyBeanMethods = false)
    static class WithBucket4jFilter {

        @Bean
        Filter bucket4j(Environment environment) {
            Bucket4jPeer peer = new Bucket4jPeer(
                    new Deployment(List.of(), List.of(RedisURI.create(environment.getRequiredProperty("redis")))),
                    false);
            BucketConfiguration bucket = Bucket4jPeer.bucketOf(Contender.AMPLE);
            return (request, servletResponse, chain) -> {
                HttpServletResponse response = (HttpServletResponse) servletResponse;
                ConsumptionProbe probe = peer.proxy("http:" + ((HttpServletRequest) request).getHeader(ACCOUNT), bucket)
                        .tryConsumeAndReturnRemaining(1);
                if (probe.isConsumed()) {
                    response.setHeader("X-Rate-Limit-Remaining", Long.toString(probe.getRemainingTokens()));
                    chain.doFilter(request, response);
                } else {
                    response.setStatus(429);
                }
            };
        }
    }
}
