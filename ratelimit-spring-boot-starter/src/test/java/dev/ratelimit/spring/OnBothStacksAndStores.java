package dev.ratelimit.spring;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs a test for each web stack and store, which it takes as an {@link App.Stack} and an {@link App.On}. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@ParameterizedTest
@CsvSource({"MVC, MEMORY", "MVC, REDIS", "WEBFLUX, MEMORY", "WEBFLUX, REDIS"})
@interface OnBothStacksAndStores {}
