package dev.ratelimit.spring.autoconfigure;

import org.springframework.context.annotation.Configuration;

/** The WebFlux filters, and what they need. */
@Configuration(proxyBeanMethods = false)
final class ReactiveConfiguration {}
