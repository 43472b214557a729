package idgen.jackson;

import com.fasterxml.jackson.annotation.JacksonAnnotationsInside;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Has Jackson 2 or 3 write and read a {@code long}, a {@code Long} or a {@code List<Long>} as
 * {@linkplain idgen.PublicIds public IDs}: {@code @PublicId("user") long id}.
 *
 * <p>A wrong or forged one gives {@code MismatchedInputException}, and so does a plain number. A missing or bad key
 * gives {@code InvalidDefinitionException}, since that is not the sender's fault.
 */
@JacksonAnnotationsInside
// Each version of Jackson ignores the other's annotations, and would then show the bare ID.
@Jackson2.Annotations
@Jackson3.Annotations
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD, ElementType.PARAMETER})
public @interface PublicId {
    /** The name of the mapper's attribute that may hold a {@code List} of keys, for {@code IDGEN_PUBLIC_KEYS}. */
    String KEYS = "idgen.publicKeys";

    /** Returns the prefix, such as {@code user}. */
    String value();
}
