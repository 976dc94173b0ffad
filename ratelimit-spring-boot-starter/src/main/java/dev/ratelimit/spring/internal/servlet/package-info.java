/** The adapter for Spring MVC and other servlets: it fetches a request's facts, and writes the result. */
@NullMarked
package dev.ratelimit.spring.internal.servlet;

import org.jspecify.annotations.NullMarked;
