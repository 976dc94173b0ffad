/** What applications import: the annotation, the beans that they may declare, and those that they may inject. */
@NullMarked
package dev.ratelimit.spring;

import org.jspecify.annotations.NullMarked;
