package dev.ratelimit.spring.internal.method;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.BridgeMethodResolver;
import org.springframework.core.ResolvableType;
import org.springframework.expression.TypeLocator;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.Assign;
import org.springframework.expression.spel.ast.BeanReference;
import org.springframework.expression.spel.ast.CompoundExpression;
import org.springframework.expression.spel.ast.Elvis;
import org.springframework.expression.spel.ast.FunctionReference;
import org.springframework.expression.spel.ast.InlineList;
import org.springframework.expression.spel.ast.MethodReference;
import org.springframework.expression.spel.ast.Operator;
import org.springframework.expression.spel.ast.PropertyOrFieldReference;
import org.springframework.expression.spel.ast.Ternary;
import org.springframework.expression.spel.ast.TypeReference;
import org.springframework.expression.spel.ast.VariableReference;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * Follows an expression through the declared types, to find at start-up the names that it would fail on. Where a type
 * is not known, any name passes.
 */
record ExpressionChecker(Map<String, ResolvableType> variables, BeanFactory beans, TypeLocator types) {

    private static final ResolvableType ROOT = ResolvableType.forClass(ArgumentExpression.Root.class);
    private static final ResolvableType UNKNOWN = ResolvableType.NONE;

    /** Throws {@link IllegalArgumentException} for a mistake. */
    void check(SpelNode expression) {
        for (SpelNode part : expression instanceof InlineList ? children(expression) : List.of(expression)) {
            Class<?> type = typeOf(part, ROOT).toClass();
            boolean anyOther = type == Object.class || Modifier.isAbstract(type.getModifiers()) || type.isPrimitive();
            if ((type.isArray() && type.getComponentType().isPrimitive())
                    || !(anyOther || Principal.class.isAssignableFrom(type) || ArgumentExpression.hasText(type))) {
                throw new IllegalArgumentException("it yields a " + type.getTypeName()
                        + ", which is no number and has no toString() of its own. Name one of its properties");
            }
        }
    }

    /** The type of a node, where {@code owner} is what a bare name belongs to. */
    private ResolvableType typeOf(SpelNode node, ResolvableType owner) {
        if (node instanceof CompoundExpression) {
            ResolvableType type = owner;
            for (SpelNode step : children(node)) {
                type = typeOf(step, type);
            }
            return type;
        } else if (node instanceof VariableReference) {
            return variable(node.toStringAST().substring(1));
        } else if (node instanceof PropertyOrFieldReference property) {
            return isKnown(owner) ? property(owner, property.getName()) : UNKNOWN;
        } else if (node instanceof TypeReference) {
            types.findType(node.getChild(0).toStringAST());
        } else if (node instanceof FunctionReference || node instanceof Assign) {
            throw new IllegalArgumentException("an expression cannot call a #function() or assign a value");
        } else if (node instanceof BeanReference) {
            String name = node.toStringAST().replaceAll("[@']", "");
            Assert.isTrue(beans.containsBean(name), () -> "there is no bean '" + name + "'");
            return ResolvableType.forClass(beans.getType(name, false));
        }
        boolean sameOwner = node instanceof Operator || node instanceof Ternary || node instanceof Elvis;
        children(node).forEach(child -> typeOf(child, sameOwner || node instanceof InlineList ? owner : UNKNOWN));
        return node instanceof MethodReference call && isKnown(owner) ? method(owner, call.getName()) : UNKNOWN;
    }

    private ResolvableType variable(String name) {
        ResolvableType type = name.equals("this") || name.equals("root") ? UNKNOWN : variables.get(name);
        if (type == null) {
            List<String> names = variables.keySet().stream()
                    .filter(it -> !it.matches("a\\d+"))
                    .map(it -> "#" + it)
                    .toList();
            throw new IllegalArgumentException("there is no #" + name + " here. Use one of " + names
                    + (names.indexOf("#p0") == 0 ? ", or compile with -parameters" : ""));
        }
        return type;
    }

    private static ResolvableType property(ResolvableType owner, String name) {
        Class<?> type = owner.toClass();
        if (type.isArray() && name.equals("length")) {
            return UNKNOWN;
        }
        List<String> getters =
                List.of("get" + StringUtils.capitalize(name), "get" + name, "is" + StringUtils.capitalize(name), name);
        Stream<ResolvableType> byGetter = methodsOf(type)
                .filter(method -> method.getParameterCount() == 0 && getters.contains(method.getName()))
                .map(method -> returned(method, owner));
        Stream<ResolvableType> byField = Stream.of(type.getFields())
                .filter(field -> field.getName().equals(name))
                .map(field -> ResolvableType.forField(field, owner));
        return Stream.concat(byGetter, byField)
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        owner.equals(ROOT)
                                ? "there is no '%s' here. For an argument, write #%s".formatted(name, name)
                                : "%s has no public property '%s'%s"
                                        .formatted(
                                                type.getTypeName(),
                                                name,
                                                Map.class.isAssignableFrom(type) ? ". Write ['" + name + "']" : "")));
    }

    private static ResolvableType method(ResolvableType owner, String name) {
        List<Method> overloads = methodsOf(owner.toClass())
                .filter(method -> method.getName().equals(name))
                .toList();
        Assert.notEmpty(overloads, () -> owner.toClass().getTypeName() + " has no public method '" + name + "'");
        return overloads.size() == 1 ? returned(overloads.get(0), owner) : UNKNOWN;
    }

    private static ResolvableType returned(Method method, ResolvableType owner) {
        return ResolvableType.forType(method.getGenericReturnType(), owner.as(method.getDeclaringClass()));
    }

    /** A bridge has lost its types, but it is all that a public class shows of a hidden superclass's method. */
    private static Stream<Method> methodsOf(Class<?> type) {
        return Stream.of(ClassUtils.resolvePrimitiveIfNecessary(type), Object.class)
                .flatMap(owner -> Stream.of(owner.getMethods()))
                .map(BridgeMethodResolver::findBridgedMethod)
                .distinct();
    }

    /** SpEL looks inside an {@code Optional}, and at the static members of a {@code Class}. */
    private static boolean isKnown(ResolvableType type) {
        return !Set.of(Object.class, Optional.class, Class.class).contains(type.toClass());
    }

    private static List<SpelNode> children(SpelNode node) {
        return IntStream.range(0, node.getChildCount()).mapToObj(node::getChild).toList();
    }
}
