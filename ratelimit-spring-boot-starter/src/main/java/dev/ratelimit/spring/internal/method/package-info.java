/** Limits on the methods of beans, by a proxy. Only the classes that are named for them need Reactor or a web stack. */
@NullMarked
package dev.ratelimit.spring.internal.method;

import org.jspecify.annotations.NullMarked;
