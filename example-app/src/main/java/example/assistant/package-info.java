/** An AI API: reserved tokens, slots, combined keys and a billing month. It calls no model. */
@NullMarked
package example.assistant;

import org.jspecify.annotations.NullMarked;
