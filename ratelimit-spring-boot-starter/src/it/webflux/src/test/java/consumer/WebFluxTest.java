package consumer;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

class WebFluxTest {

    @SpringBootApplication
    static class Reactive {}

    @Test
    void theStartUpSaysThatItIsNotSupported() {
        assertThatThrownBy(() -> SpringApplication.run(Reactive.class, "--server.address=127.0.0.1", "--server.port=0")
                        .close())
                .hasMessageContaining("only Spring Web MVC is supported");
    }
}
