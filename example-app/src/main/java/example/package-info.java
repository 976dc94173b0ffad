/** Four public APIs side by side. Their limits are in {@code application.yml}. */
@NullMarked
package example;

import org.jspecify.annotations.NullMarked;
