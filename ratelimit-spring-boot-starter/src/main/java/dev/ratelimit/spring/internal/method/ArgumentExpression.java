package dev.ratelimit.spring.internal.method;

import static java.util.Objects.requireNonNull;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.RateLimited;
import dev.ratelimit.spring.internal.config.AnnotatedMethod;
import dev.ratelimit.spring.internal.policy.InvalidRequestException;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Subject;
import dev.ratelimit.spring.internal.policy.UserCode;
import java.lang.reflect.Method;
import java.security.Principal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.context.expression.BeanFactoryResolver;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.ResolvableType;
import org.springframework.core.annotation.MergedAnnotations;
import org.springframework.expression.BeanResolver;
import org.springframework.expression.ConstructorResolver;
import org.springframework.expression.EvaluationContext;
import org.springframework.expression.ExpressionException;
import org.springframework.expression.MethodResolver;
import org.springframework.expression.OperatorOverloader;
import org.springframework.expression.PropertyAccessor;
import org.springframework.expression.TypeComparator;
import org.springframework.expression.TypeConverter;
import org.springframework.expression.TypeLocator;
import org.springframework.expression.TypedValue;
import org.springframework.expression.spel.SpelCompilerMode;
import org.springframework.expression.spel.SpelEvaluationException;
import org.springframework.expression.spel.SpelMessage;
import org.springframework.expression.spel.SpelParserConfiguration;
import org.springframework.expression.spel.standard.SpelExpression;
import org.springframework.expression.spel.standard.SpelExpressionParser;
import org.springframework.expression.spel.support.StandardEvaluationContext;
import org.springframework.expression.spel.support.StandardTypeLocator;
import org.springframework.util.ClassUtils;

/** SpEL over a method's arguments, parsed and checked once. A fault in it is logged, and never frees a call. Thread-safe. */
final class ArgumentExpression {

    private static final String RESULT = "result";
    private static final Pattern CALLER = Pattern.compile("(?<![#.@\\w])caller\\b");
    private static final int MAX_PARTS = 8;
    private static final String ID = Source.Type.EXPRESSION.kind();
    private static final Set<SpelMessage> ON_NULL = EnumSet.of(
            SpelMessage.PROPERTY_OR_FIELD_NOT_READABLE_ON_NULL,
            SpelMessage.METHOD_CALL_ON_NULL_OBJECT_NOT_ALLOWED,
            SpelMessage.CANNOT_INDEX_INTO_NULL_VALUE);

    /** The text of any other object differs with each instance, so each call would get a new allowance. */
    private static final ClassValue<Boolean> HAS_TEXT = new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
            return ClassUtils.getMethod(type, "toString").getDeclaringClass() != Object.class;
        }
    };

    /** What an expression can name without a {@code #}, as in {@code [caller, #model]}. */
    record Root(CallSubject subject) {

        public Caller getCaller() {
            return subject.ambient();
        }

        public Caller getIp() {
            return subject.substitute();
        }
    }

    private final String location;
    private final boolean seesResult;
    private final SpelExpression expression;
    private final Map<String, Integer> parameters;
    private final StandardEvaluationContext shared = new StandardEvaluationContext();

    /**
     * Parses and checks.
     *
     * @param result the type of {@code #result}; null if the expression is evaluated before the call
     * @throws IllegalArgumentException if it cannot be evaluated
     */
    ArgumentExpression(
            String text,
            AnnotatedMethod method,
            @Nullable ResolvableType result,
            ConfigurableListableBeanFactory beans) {
        this.location = method.location().name() + ": '" + text + "'";
        this.seesResult = result != null;
        this.parameters = parametersOf(method.method());
        ClassLoader loader = method.type().getClassLoader();
        shared.setBeanResolver(new BeanFactoryResolver(beans));
        shared.setTypeLocator(new StandardTypeLocator(loader));
        Map<String, ResolvableType> variables = new LinkedHashMap<>();
        parameters.forEach((name, index) ->
                variables.put(name, ResolvableType.forMethodParameter(method.method(), index, method.type())));
        if (result != null) {
            variables.put(RESULT, result);
        }
        // Keys are combined in square brackets everywhere else.
        String spel = text.replaceFirst("(?s)^\\[(.*)]$", "{$1}");
        try {
            this.expression = new SpelExpressionParser(new SpelParserConfiguration(SpelCompilerMode.MIXED, loader))
                    .parseRaw(spel);
            new ExpressionChecker(variables, beans, shared.getTypeLocator()).check(expression.getAST());
        } catch (ExpressionException e) {
            throw new IllegalArgumentException("'" + text + "' is not valid SpEL: " + e.getSimpleMessage(), e);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("'" + text + "': " + e.getMessage(), e);
        }
    }

    /** Tells whether a key's part is a bare id, which has no plan of its own. */
    static boolean isId(Caller part) {
        return part.equals(Caller.of(ID, part.id()));
    }

    static boolean namesCaller(Source source) {
        return source.type() == Source.Type.EXPRESSION
                && CALLER.matcher(source.name()).find();
    }

    static boolean hasText(Class<?> type) {
        return HAS_TEXT.get(type);
    }

    /** The parts of a key, of which there is at least one. Null stands for one that is missing. */
    List<@Nullable Caller> keyParts(@Nullable Object[] arguments, CallSubject subject) {
        Object value = evaluate(arguments, new TypedValue(new Root(subject)), null);
        Collection<?> items = value instanceof Collection<?> list
                ? list
                : value instanceof Object[] array ? Arrays.asList(array) : Collections.singletonList(value);
        if (items.size() > MAX_PARTS) {
            throw new InvalidRequestException("The key of the call has more than " + MAX_PARTS + " parts.");
        }
        List<@Nullable Caller> parts = new ArrayList<>(items.size());
        for (Object item : items) {
            parts.add(callerOf(item));
        }
        if (parts.isEmpty()) {
            parts.add(null);
        }
        return parts;
    }

    /** Null if it is absent, and no number if the evaluation failed. An empty batch costs the least that a call can. */
    @Nullable
    String cost(@Nullable Object[] arguments) {
        String cost = amount(evaluate(arguments, TypedValue.NULL, null));
        return "0".equals(cost) ? "1" : cost;
    }

    @Nullable
    String finalCost(@Nullable Object[] arguments, @Nullable Object result) {
        return amount(evaluate(arguments, TypedValue.NULL, result));
    }

    private @Nullable Object evaluate(@Nullable Object[] arguments, TypedValue root, @Nullable Object result) {
        try {
            Object value = expression.getValue(new Context(arguments, root, result));
            return value instanceof Optional<?> optional ? optional.orElse(null) : value;
        } catch (RuntimeException e) {
            if (e instanceof SpelEvaluationException spel && ON_NULL.contains(spel.getMessageCode())) {
                return null;
            }
            // Its message may quote an argument.
            UserCode.warnOnce(location + " threw "
                    + NestedExceptionUtils.getMostSpecificCause(e).getClass().getName());
            return Failure.FAILED;
        }
    }

    private @Nullable Caller callerOf(@Nullable Object value) {
        if (value == null || value == Failure.FAILED) {
            return null;
        } else if (value instanceof Caller caller) {
            return caller;
        } else if (value instanceof Principal principal) {
            return Subject.userOf(principal);
        } else if (!hasText(value.getClass())) {
            UserCode.warnOnce(
                    location + " yields a " + value.getClass().getTypeName()
                            + ", which has no toString() of its own, so the key counts as missing. Use one of its properties, such as its id");
            return null;
        }
        String id = UserCode.call(value, Object::toString);
        return id == null || id.isBlank() ? null : Caller.of(ID, id);
    }

    private static @Nullable String amount(@Nullable Object value) {
        if ((value instanceof Double || value instanceof Float) && ((Number) value).doubleValue() >= 0) {
            return Long.toString((long) Math.ceil(((Number) value).doubleValue()));
        }
        return value == null ? null : value.toString();
    }

    /** An annotation on an interface uses the interface's names. */
    private static Map<String, Integer> parametersOf(Method method) {
        Map<String, Integer> parameters = new LinkedHashMap<>();
        Stream.concat(
                        MergedAnnotations.from(method, MergedAnnotations.SearchStrategy.TYPE_HIERARCHY).stream(
                                        RateLimited.class)
                                .map(annotation -> (Method) annotation.getSource()),
                        Stream.of(method))
                .flatMap(
                        declared -> Stream.ofNullable(new DefaultParameterNameDiscoverer().getParameterNames(declared)))
                .forEach(names -> IntStream.range(0, names.length).forEach(i -> parameters.putIfAbsent(names[i], i)));
        for (int i = 0; i < method.getParameterCount(); i++) {
            parameters.putIfAbsent("p" + i, i);
            parameters.putIfAbsent("a" + i, i);
        }
        return parameters;
    }

    private enum Failure {
        FAILED
    }

    /** One evaluation's variables. Spring's own context would copy them into a new map each time. */
    private final class Context implements EvaluationContext {

        private final @Nullable Object[] arguments;
        private final TypedValue root;
        private final @Nullable Object result;

        Context(@Nullable Object[] arguments, TypedValue root, @Nullable Object result) {
            this.arguments = arguments;
            this.root = root;
            this.result = result;
        }

        @Override
        public @Nullable Object lookupVariable(String name) {
            return seesResult && name.equals(RESULT) ? result : arguments[requireNonNull(parameters.get(name))];
        }

        @Override
        public void setVariable(String name, @Nullable Object value) {
            throw new UnsupportedOperationException("An expression cannot change an argument");
        }

        @Override
        public TypedValue getRootObject() {
            return root;
        }

        @Override
        public List<PropertyAccessor> getPropertyAccessors() {
            return shared.getPropertyAccessors();
        }

        @Override
        public List<ConstructorResolver> getConstructorResolvers() {
            return shared.getConstructorResolvers();
        }

        @Override
        public List<MethodResolver> getMethodResolvers() {
            return shared.getMethodResolvers();
        }

        @Override
        public @Nullable BeanResolver getBeanResolver() {
            return shared.getBeanResolver();
        }

        @Override
        public TypeLocator getTypeLocator() {
            return shared.getTypeLocator();
        }

        @Override
        public TypeConverter getTypeConverter() {
            return shared.getTypeConverter();
        }

        @Override
        public TypeComparator getTypeComparator() {
            return shared.getTypeComparator();
        }

        @Override
        public OperatorOverloader getOperatorOverloader() {
            return shared.getOperatorOverloader();
        }
    }
}
