/** Demo credentials that describe themselves, in place of a user database. */
@NullMarked
package example.auth;

import org.jspecify.annotations.NullMarked;
