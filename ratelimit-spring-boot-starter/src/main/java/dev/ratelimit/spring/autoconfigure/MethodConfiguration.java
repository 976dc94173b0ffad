package dev.ratelimit.spring.autoconfigure;

import org.springframework.context.annotation.Configuration;

/** Limits on bean methods and outgoing calls. */
@Configuration(proxyBeanMethods = false)
final class MethodConfiguration {}
