package consumer;

import org.springframework.boot.test.autoconfigure.web.reactive.WebFluxTest;

@WebFluxTest
class Boot3SliceTest extends Slice {}
