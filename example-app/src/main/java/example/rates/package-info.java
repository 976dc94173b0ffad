/** A sliding minute and a monthly quota, by plan. */
@NullMarked
package example.rates;

import org.jspecify.annotations.NullMarked;
