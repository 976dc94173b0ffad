package dev.ratelimit.spring;

import static dev.ratelimit.spring.Worker.outcomes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.spring.internal.config.PolicyRegistry;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Primary;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.context.event.EventListener;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.Ordered;
import org.springframework.resilience.annotation.EnableResilientMethods;
import org.springframework.resilience.annotation.Retryable;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;

/** Every kind of bean is limited once, or stops the start-up. */
class MethodProxiesTest {

    interface Job {
        void run();
    }

    static class Limited implements Job {
        @Override
        @RateLimited(rate = "2/min")
        public void run() {}
    }

    interface LimitedJob extends Job {
        @Override
        @RateLimited(rate = "2/min")
        void run();
    }

    @RateLimited(rate = "2/min")
    static class Whole implements Job, InitializingBean, Ordered {
        @Override
        public void run() {
            helper();
        }

        private void helper() {}

        @Override
        public void afterPropertiesSet() {}

        @Override
        public int getOrder() {
            return 0;
        }
    }

    static class LazyByInterface {
        @Bean
        @Lazy
        Job job() {
            return new Limited();
        }
    }

    static class Lambda {
        @Bean
        LimitedJob job() {
            return () -> {};
        }
    }

    /** As Feign makes its clients. */
    static class JdkProxy {
        @Bean
        Job job() {
            return (Job) Proxy.newProxyInstance(
                    getClass().getClassLoader(),
                    new Class<?>[] {LimitedJob.class},
                    (proxy, method, arguments) ->
                            method.getName().equals("run") ? null : method.invoke(this, arguments));
        }
    }

    /** As Spring Data makes its repositories: from a factory, over a target that lacks the interface. */
    static class Repositories implements FactoryBean<Object> {
        @Override
        public Object getObject() {
            ProxyFactory factory = new ProxyFactory(LimitedJob.class, (MethodInterceptor) call -> null);
            factory.setTarget(new ArrayList<>());
            return factory.getProxy();
        }

        @Override
        public Class<?> getObjectType() {
            return LimitedJob.class;
        }
    }

    static class Frozen {
        @Bean
        Job job() {
            ProxyFactory factory = new ProxyFactory(new Limited());
            factory.setFrozen(true);
            return (Job) factory.getProxy();
        }
    }

    static class Exposed {
        @Bean
        Limited first() {
            return new Limited();
        }

        @Bean
        @Primary
        Job again(@Qualifier("first") Limited first) {
            return first;
        }
    }

    static class Scoped {
        @Bean
        @Scope(value = "prototype", proxyMode = ScopedProxyMode.TARGET_CLASS)
        Limited job() {
            return new Limited();
        }
    }

    static class Prototypes {
        @Bean
        @Scope("prototype")
        Job job() {
            return new Limited();
        }
    }

    static class Cycle extends Limited {
        @Autowired
        Cycle self;
    }

    @ParameterizedTest
    @ValueSource(
            classes = {
                Limited.class,
                Whole.class,
                LazyByInterface.class,
                Lambda.class,
                JdkProxy.class,
                Repositories.class,
                Frozen.class,
                Exposed.class,
                Scoped.class,
                Prototypes.class,
                Cycle.class
            })
    void aBeanIsLimitedOnceHoweverItIsMade(Class<?> source) {
        try (Worker worker = Worker.start("", source)) {
            assertThat(outcomes(3, () -> worker.bean(Job.class).run())).isEqualTo("++-");
        }
    }

    @Test
    void aClassesAnnotationLeavesTheLifeCycleAlone() {
        try (Worker worker = Worker.start("", Whole.class)) {
            Whole bean = worker.bean(Whole.class);

            assertThat(outcomes(
                            3,
                            () -> assertThat(bean.getOrder() + bean.toString()).isNotEmpty()))
                    .isEqualTo("+++");
            assertThat(worker.bean(PolicyRegistry.class).names()).containsExactly("whole.run");
        }
    }

    interface Handler<T> {
        @RateLimited(rate = "1/min", key = "#event.length()")
        void handle(T event);
    }

    static class Texts implements Handler<String> {
        @Override
        public void handle(String text) {}
    }

    @Test
    void anInterfacesAnnotationUsesItsOwnNamesAndTheImplementationsTypes() {
        try (Worker worker = Worker.start("", Texts.class)) {
            Texts texts = worker.bean(Texts.class);
            Handler<String> handler = texts;

            assertThat(outcomes(1, () -> texts.handle("a"))
                            + outcomes(1, () -> handler.handle("b"))
                            + outcomes(1, () -> handler.handle("cc")))
                    .isEqualTo("+-+");
        }
    }

    static class Eager {
        final String outcomes;

        Eager(Job job) {
            outcomes = outcomes(3, job::run);
        }
    }

    @Test
    void aCallDuringStartUpIsLimited() {
        try (Worker worker = Worker.start("", Eager.class, Limited.class)) {
            assertThat(worker.bean(Eager.class).outcomes).isEqualTo("++-");
        }
    }

    @EnableTransactionManagement(proxyTargetClass = true)
    @EnableResilientMethods(proxyTargetClass = true)
    @EnableAsync(proxyTargetClass = true)
    static class Advice {
        @Bean
        PlatformTransactionManager transactions() {
            return org.mockito.Mockito.mock(PlatformTransactionManager.class);
        }
    }

    static class Advised {
        private final AtomicInteger tries = new AtomicInteger();

        @Transactional
        @RateLimited(rate = "1/min")
        public void save() {}

        @Retryable(maxRetries = 4, delay = 1)
        @RateLimited(rate = "2/min")
        public void flaky() {
            throw new IllegalStateException("try " + tries.incrementAndGet());
        }

        @Async
        @RateLimited(concurrent = 1)
        public CompletableFuture<String> background() {
            return CompletableFuture.completedFuture(Thread.currentThread().getName());
        }

        @EventListener
        @RateLimited(rate = "1/min", key = "#id")
        public void on(UUID id) {}

        public int tries() {
            return tries.get();
        }
    }

    @Test
    void theLimitComesBeforeATransactionAndAfterARetryOrAnExecutor() {
        try (Worker worker = Worker.start(App.On.REDIS, "", Advice.class, Advised.class)) {
            Advised bean = worker.bean(Advised.class);
            UUID event = new UUID(1, 2);

            assertThat(outcomes(2, bean::save)).isEqualTo("+-");
            org.mockito.Mockito.verify(worker.bean(PlatformTransactionManager.class))
                    .getTransaction(org.mockito.ArgumentMatchers.any());
            assertThat(outcomes(1, bean::flaky) + bean.tries()).isEqualTo("-2");
            assertThat(bean.background().join()).startsWith("SimpleAsyncTaskExecutor");
            assertThat(outcomes(2, () -> worker.context.publishEvent(event))).isEqualTo("+-");
        }
    }

    static class Private {
        @RateLimited(rate = "1/s")
        @SuppressWarnings("UnusedMethod")
        private void run() {}
    }

    static class Static {
        @RateLimited(rate = "1/s")
        static void run() {}
    }

    @RateLimited(rate = "1/s")
    static class FinalMethod {
        final void run() {}
    }

    static final class FinalClass extends Limited {}

    static class Hidden extends Limited {
        private Hidden() {}
    }

    @RateLimited(rate = "1/s")
    static class Empty {}

    static class Callback {
        @jakarta.annotation.PostConstruct
        @RateLimited(rate = "1/s")
        void warmUp() {}
    }

    static class OnFactoryMethod {
        @Bean
        @RateLimited(rate = "1/s")
        Job job() {
            return () -> {};
        }
    }

    static class NotInInterface implements Job {
        @Override
        public void run() {}

        @RateLimited(rate = "1/s")
        public void other() {}
    }

    static class ByInterfaces {
        @Bean
        Job job() {
            return (Job) new ProxyFactory(new NotInInterface()).getProxy();
        }
    }

    static class TooEarly {
        @Bean
        static Limited job() {
            return new Limited();
        }

        @Bean
        static BeanFactoryPostProcessor early(Limited job) {
            return beans -> {};
        }
    }

    static class AsInstance {
        @Bean
        static BeanFactoryPostProcessor registers() {
            return beans -> beans.registerSingleton("job", new Limited());
        }
    }

    @Lazy
    static class UnknownPolicy {
        @RateLimited("nope")
        void run() {}
    }

    static class KeyWithoutCaller {
        @RateLimited(value = "all", key = "#id")
        void run(String id) {}
    }

    static class ResponseHeader {
        @RateLimited(rate = "9/s", unit = "tokens", finalCost = "response-header:X-Used")
        void run() {}
    }

    static class RequestCost {
        @RateLimited(value = "all", costFrom = "param:count")
        void run() {}
    }

    static class RequestKey {
        @RateLimited(rate = "1/s", key = "ip")
        void run() {}
    }

    static Stream<Arguments> anAnnotationThatCannotTakeEffectStopsTheStartUp() {
        return Stream.of(
                Arguments.of(Private.class, "Private.run()", "private, static"),
                Arguments.of(Static.class, "Static.run()", "private, static"),
                Arguments.of(FinalMethod.class, "FinalMethod.run()", "final method"),
                Arguments.of(FinalClass.class, "FinalClass.run()", "kotlin-spring"),
                Arguments.of(Hidden.class, "Hidden.run()", "constructor that is not private"),
                Arguments.of(Empty.class, "Empty", "nothing would be limited"),
                Arguments.of(Callback.class, "warmUp()", "not called through the bean's proxy"),
                Arguments.of(OnFactoryMethod.class, "job()", "not called through the bean's proxy"),
                Arguments.of(ByInterfaces.class, "other()", "proxy-target-class"),
                Arguments.of(TooEarly.class, "Limited.run()", "'job' has no proxy"),
                Arguments.of(AsInstance.class, "Limited.run()", "'job' has no proxy"),
                Arguments.of(UnknownPolicy.class, "run()", "no policy 'nope'"),
                Arguments.of(KeyWithoutCaller.class, "run()", "no limit of 'all' counts by caller"),
                Arguments.of(ResponseHeader.class, "run()", "only a web handler has a response"),
                Arguments.of(RequestCost.class, "run()", "'param:count' needs a web request"),
                Arguments.of(RequestKey.class, "run()", "'ip' needs a web request"));
    }

    @ParameterizedTest
    @MethodSource
    void anAnnotationThatCannotTakeEffectStopsTheStartUp(Class<?> source, String place, String problem) {
        assertMistake(
                () -> Worker.start("ratelimit.policies.all.limits.l: { rate: 1/s, key: global }", source),
                place,
                problem);
    }

    @ParameterizedTest
    @ValueSource(classes = {Limited.class, Private.class, FinalClass.class, UnknownPolicy.class, AsInstance.class})
    void withLimitingOffNothingIsProxiedOrChecked(Class<?> source) {
        try (Worker worker = Worker.start("ratelimit.enabled: ' False '", source)) {
            assertThat(worker.bean(source)).isExactlyInstanceOf(source);
        }
    }

    static class Mocked {
        @Bean
        static BeanFactoryPostProcessor registers() {
            return beans -> beans.registerSingleton("job", org.mockito.Mockito.mock(Limited.class));
        }
    }

    @Test
    void aTestsMockIsNoMistake() {
        try (Worker worker = Worker.start("", Mocked.class)) {
            assertThat(outcomes(3, worker.bean(Job.class)::run)).isEqualTo("+++");
        }
    }

    @Test
    void aChildContextWithoutTheStarterCannotHoldALimitedBean() {
        try (Worker worker = Worker.start("");
                AnnotationConfigApplicationContext child = new AnnotationConfigApplicationContext()) {
            child.setParent(worker.context);
            child.register(Limited.class);

            assertMistake(child::refresh, "Limited.run()", "lacks the starter");
        }
    }

    @SuppressWarnings("ArrayRecordComponent")
    public record Order(String tenantId, List<Line> lines, Map<String, String> tags, Limited opaque, byte[] bytes) {}

    public record Line(int count) {}

    static class Expressions {
        @RateLimited(rate = "99/s", unit = "lines", key = "${key:#p0}", finalCost = "${final:#result.count}")
        Line place(Order order) {
            return new Line(1);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            key   | #ordr.tenantId                       | no #ordr here. Use one of [#order, #p0]
            key   | #order.tenant                        | Order has no public property 'tenant'
            key   | #order.lines.get(0).cont             | Line has no public property 'cont'
            key   | #order.tenantId.lower()              | String has no public method 'lower'
            key   | #order.tags.region                   | Write ['region']
            key   | 'a' + (#order?.tenant ?: 'b')        | no public property 'tenant'
            key   | #order.tenantId.concat(#other)       | no #other here
            key   | {#order.tenantId, model}             | For an argument, write #model
            key   | #order.tenantId +                    | not valid SpEL
            key   | #result.count                        | no #result here
            key   | @nobody.find(#order)                 | no bean 'nobody'
            key   | T(no.Such).of(#order)                | no.Such
            key   | #order.opaque                        | no toString()
            key   | #order.bytes                         | byte[]
            key   | order.tenantId                       | #message.tenantId
            final | #result.total                        | Line has no public property 'total'
            """)
    void aMistakeInAnExpressionStopsTheStartUp(String attribute, String expression, String problem) {
        assertMistake(
                () -> Worker.start(attribute + ": \"" + expression + "\"", Expressions.class), "place()", problem);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "#a0.tenantId().toUpperCase()",
                "#order.tags['region']",
                "#order.lines.?[count > 1].![count]",
                "#order.lines[0].count + #order.bytes.length",
                "#order.lines.empty ? 'none' : #order.tenantId",
                "T(java.lang.Math).max(#order.lines.size(), 1)",
                "@environment.getProperty('nothing', #order.tenantId)",
                "'constant'"
            })
    void aGoodExpressionStartsAndYieldsAKey(String expression) {
        try (Worker worker = Worker.start("key: \"" + expression + "\"", Expressions.class)) {
            Order order = new Order("a", List.of(new Line(2)), Map.of("region", "eu"), null, new byte[1]);
            Runnable call = () -> worker.bean(Expressions.class).place(order);
            outcomes(99, call);

            assertThatThrownBy(call::run)
                    .isInstanceOfSatisfying(
                            RateLimitExceededException.class,
                            e -> assertThat(e.refusal().refusedBy().caller().kind())
                                    .isEqualTo("key"));
        }
    }

    static class CallsItself {
        @Autowired
        @Lazy
        CallsItself self;

        void all(List<String> names) {
            direct();
            names.forEach(this::referred);
        }

        void properly() {
            self.throughProxy();
        }

        @RateLimited(rate = "1/s")
        void direct() {}

        @RateLimited(rate = "1/s")
        void referred(String name) {}

        @RateLimited(rate = "1/s")
        void throughProxy() {}
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void aDirectCallOfAnOwnMethodIsLoggedOnce(CapturedOutput log) {
        Worker.start("", CallsItself.class, Whole.class).close();

        assertThat(log.getAll().lines().filter(line -> line.contains("WARN")))
                .satisfiesExactly(
                        line -> assertThat(line).contains("direct(): all() calls it directly"),
                        line -> assertThat(line).contains("referred(): all() calls it directly"));
    }

    static void assertMistake(
            org.assertj.core.api.ThrowableAssert.ThrowingCallable start, String place, String problem) {
        assertThatThrownBy(start)
                .extracting(NestedExceptionUtils::getMostSpecificCause)
                .isInstanceOfSatisfying(RateLimitConfigurationException.class, mistake -> {
                    assertThat(mistake.place()).contains(place);
                    assertThat(mistake.problem()).contains(problem);
                });
    }
}
