package dev.ratelimit.spring.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.ratelimit.Caller;
import dev.ratelimit.spring.internal.policy.Key;
import dev.ratelimit.spring.internal.policy.PossibleOffences;
import dev.ratelimit.spring.internal.policy.RequestRoute;
import dev.ratelimit.spring.internal.policy.Source;
import dev.ratelimit.spring.internal.policy.Subject;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.convert.TypeDescriptor;

/** Turns a request's facts into callers and costs. Each answer is worked out when first needed. */
final class RequestSubject implements Subject {

    /** All sign-ins whose name we cannot read share one count, or each could guess at any name. No folded name has a control character. */
    private static final Caller HIDDEN_NAME = Caller.of(Source.Type.PARAM.kind(), "\0");

    /** Folding a text takes time, and a client could send thousands that all fold to one. */
    private static final int MAX_SPELLINGS = 4 * Key.MAX_VALUES;

    private final RequestView request;
    private final HttpRules rules;
    private final ClientAddresses addresses;
    private @Nullable Match match;
    private @Nullable PossibleOffences offences;
    private ClientAddresses.@Nullable Client client;
    private @Nullable Caller address;
    private @Nullable Caller caller;
    private @Nullable Map<Source, List<String>> fields;

    RequestSubject(RequestView request, HttpRules rules, ClientAddresses addresses) {
        this.request = request;
        this.rules = rules;
        this.addresses = addresses;
    }

    /** Answers for one policy from now on, whose pattern names the path variables. */
    RequestSubject within(@Nullable Match current) {
        match = current;
        return this;
    }

    /** Answers for a limited method that the request has called. */
    RequestSubject calledIn(@Nullable RequestState state) {
        offences = state == null ? null : state.offences();
        return this;
    }

    @Override
    public String method() {
        return request.method();
    }

    @Override
    public Caller caller() {
        if (caller == null) {
            caller = request.resolvedCaller();
        }
        if (caller == null) {
            Caller user = Subject.userOf(request.principal());
            caller = user != null ? user : substitute().withPlan(Caller.ANONYMOUS);
        }
        return caller;
    }

    @Override
    public Caller substitute() {
        if (address == null) {
            address = Caller.of(Source.Type.IP.kind(), client().id());
        }
        return address;
    }

    @Override
    public List<Caller> values(Source part) {
        return switch (part.type()) {
            case IP -> List.of(substitute());
            case ROUTE -> callers(part, List.of(new RequestRoute(method(), template()).toString()), text -> text);
            case HEADER -> spelled(part, request.headers(part.name()), text -> text);
            case PARAM, QUERY -> {
                List<Caller> values = spelled(part, field(part), CallerIds::fold);
                if (part.type() == Source.Type.PARAM
                        && match != null
                        && match.policy().guardsSignIn
                        // HTTP/2 can carry a body that no header announces.
                        && !"0".equals(request.header("Content-Length"))
                        && BodyFields.areHidden(request.header("Content-Type"), request.header("Content-Encoding"))) {
                    values.add(HIDDEN_NAME);
                }
                yield values;
            }
            case PATH ->
                callers(
                        part,
                        variable(part.name()),
                        text -> rules.spellings.ofVariable(text, part, routes(), request.path()));
            case CLAIM ->
                callers(
                        part,
                        Stream.ofNullable(request.claim(part.name()))
                                .map(Object::toString)
                                .toList(),
                        text -> text);
            case BEAN ->
                callers(
                        part,
                        Stream.ofNullable(request.resolvedKey(part.name())).toList(),
                        text -> text);
            case CALLER, GLOBAL, RESPONSE_HEADER, RESPONSE_BODY, EXPRESSION ->
                throw new IllegalStateException(part + " is not read from a request");
        };
    }

    @Override
    public List<String> amounts(Source source) {
        return switch (source.type()) {
            case BEAN -> List.of(String.valueOf(request.resolvedCost(source.name())));
            case HEADER -> request.headers(source.name());
            default -> field(source);
        };
    }

    @Override
    public boolean hasProxyAddress() {
        return addresses.isProxy(client(), request.connection());
    }

    @Override
    public @Nullable PossibleOffences offencesOfRequest() {
        return offences;
    }

    /** A proxy's own address must not exempt everyone for whom it forwards. */
    boolean isCertainlyIn(List<AddressRange> ranges) {
        byte[] bytes = client().address();
        return bytes != null
                && AddressRange.anyContains(ranges, bytes)
                && addresses.isCertain(client(), request.connection());
    }

    /** The callers for a header's or a parameter's texts, read as the handler would read them. */
    private List<Caller> spelled(Source part, List<String> texts, UnaryOperator<String> folding) {
        TypeDescriptor type = texts.isEmpty() ? null : rules.spellings.types.typeOf(routes(), part);
        return type == null
                ? callers(part, texts, folding)
                : callers(
                        part,
                        KeySpellings.items(texts, type),
                        text -> folding.apply(rules.spellings.converted(text, type)));
    }

    /** Stops at one more than a limit takes, so that a client's many values cost nothing. */
    private static List<Caller> callers(Source part, List<String> texts, UnaryOperator<String> spelling) {
        List<Caller> callers = new ArrayList<>(1);
        Collection<String> distinct = texts.size() > 1 ? new LinkedHashSet<>(texts) : texts;
        if (distinct.size() > MAX_SPELLINGS) {
            throw Key.tooManyValues(part);
        }
        for (String text : distinct) {
            String id = text.isBlank() ? "" : spelling.apply(text);
            Caller value = id.isBlank() ? null : Caller.of(part.type().kind(), id);
            if (value != null && !callers.contains(value) && callers.add(value) && callers.size() > Key.MAX_VALUES) {
                break;
            }
        }
        return callers;
    }

    private List<String> field(Source source) {
        fields = requireNonNullElseGet(fields, HashMap::new);
        List<String> values = fields.get(source);
        if (values == null) {
            values = FormFields.values(requireNonNullElse(request.query(), ""), UTF_8, source.name());
            if (source.type() == Source.Type.PARAM) {
                values.addAll(request.bodyValues(source.name()));
                if (match != null && match.policy().guardsSignIn) {
                    // Spring binds a header to the form object's field that has its name without the dashes.
                    for (String header : request.headerNames()) {
                        if (header.replace("-", "")
                                .equalsIgnoreCase(source.name().replace("-", ""))) {
                            values.addAll(request.headers(header));
                        }
                    }
                }
            }
            fields.put(source, values);
        }
        return values;
    }

    private List<String> variable(String name) {
        List<String> own = Stream.ofNullable(
                        match == null
                                ? null
                                : match.path().variables(match.pattern()).get(name))
                .toList();
        return !own.isEmpty()
                ? own
                : routes().stream()
                        .flatMap(route -> Stream.ofNullable(request.path().inDispatcher(route.pattern))
                                .flatMap(form -> Stream.ofNullable(
                                        form.variables(route.pattern).get(name))))
                        .toList();
    }

    /** Requests that no route serves share their policy's pattern, so that made-up paths get no new allowance. */
    private String template() {
        String pattern = RouteFinder.template(routes(), request::handler);
        return pattern != null
                ? pattern
                : match == null ? "/**" : match.pattern().getPatternString();
    }

    private List<Route> routes() {
        return rules.routesOf(request).accepting(request);
    }

    private ClientAddresses.Client client() {
        if (client == null) {
            client = addresses.of(request.connection());
        }
        return client;
    }
}
