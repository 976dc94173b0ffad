package consumer

import dev.ratelimit.spring.RateLimitExceededException
import dev.ratelimit.spring.RateLimited
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.CoroutineStart.UNDISPATCHED
import kotlinx.coroutines.Deferred
import kotlinx.coroutines.async
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.runBlocking
import org.assertj.core.api.Assertions.assertThat
import org.awaitility.Awaitility.await
import org.junit.jupiter.api.Test
import org.junit.jupiter.api.assertThrows
import org.springframework.beans.factory.annotation.Autowired
import org.springframework.boot.autoconfigure.SpringBootApplication
import org.springframework.boot.test.context.SpringBootTest
import org.springframework.stereotype.Service

// From docs/methods.md.
@Service
class Translator {
    @RateLimited(rate = "2/min", key = "#tenant")
    fun detect(tenant: String, text: String) = "en"

    @RateLimited(concurrent = 1, key = "#tenant")
    suspend fun translate(tenant: String, text: Deferred<String>) = text.await().uppercase()
}

@SpringBootApplication
class Application

@SpringBootTest
class KotlinTest(@Autowired val translator: Translator) {

    @Test
    fun aFunctionIsLimitedByItsArgument() {
        repeat(2) { translator.detect("a", "Hi") }

        assertThrows<RateLimitExceededException> { translator.detect("a", "Hi") }
        assertThat(translator.detect("b", "Hi")).isEqualTo("en")
    }

    @Test
    fun aSuspendedFunctionHoldsItsSlotUntilItReturnsOrIsCancelled(): Unit = runBlocking {
        val text = CompletableDeferred<String>()
        val first = async(start = UNDISPATCHED) { translator.translate("a", text) }
        assertThat(isAdmitted("a")).isFalse()
        assertThat(isAdmitted("b")).isTrue()

        text.complete("hi")
        assertThat(first.await()).isEqualTo("HI")

        val second = async(start = UNDISPATCHED) { translator.translate("a", CompletableDeferred()) }
        assertThat(isAdmitted("a")).isFalse()
        second.cancelAndJoin()
        await().until { isAdmitted("a") }
    }

    private fun isAdmitted(tenant: String) =
        try {
            runBlocking { translator.translate(tenant, CompletableDeferred("hi")) } == "HI"
        } catch (refused: RateLimitExceededException) {
            false
        }
}
