/** A window for each connection, and failed sign-ins for each address. */
@NullMarked
package example.ordering;

import org.jspecify.annotations.NullMarked;
