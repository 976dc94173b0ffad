package dev.ratelimit.spring.autoconfigure;

import java.util.Collection;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.DirectFieldAccessor;
import org.springframework.beans.PropertyAccessor;

/** Reads an object whose type cannot be compiled against, as it differs between the versions that we run with. */
record ForeignBean(Object bean) {

    /** A getter's value, or else a field's. Empty if it is null, or this version has neither. */
    <T> Optional<T> get(String name, Class<T> type) {
        return Stream.<PropertyAccessor>of(new BeanWrapperImpl(bean), new DirectFieldAccessor(bean))
                .filter(accessor -> accessor.isReadableProperty(name))
                .findFirst()
                .map(accessor -> type.cast(accessor.getPropertyValue(name)));
    }

    Optional<ForeignBean> part(String name) {
        return get(name, Object.class).map(ForeignBean::new);
    }

    @Nullable
    String text(String name) {
        return get(name, String.class).orElse(null);
    }

    int number(String name) {
        return get(name, Integer.class).orElse(0);
    }

    Stream<Object> list(String name) {
        return get(name, Collection.class).stream().flatMap(list -> Stream.of(list.toArray()));
    }
}
