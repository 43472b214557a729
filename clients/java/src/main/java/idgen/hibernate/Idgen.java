package idgen.hibernate;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.hibernate.annotations.IdGeneratorType;
import org.hibernate.annotations.ValueGenerationType;

/**
 * Has Hibernate 6.6 or later draw an ID when it inserts an entity: {@code @Id @Idgen Long id}, or any other column.
 *
 * <p>The type is {@code Long}, {@code long}, {@code String}, {@code BigInteger} or {@code BigDecimal}. A value that has
 * been set is kept, so only null is replaced, or 0 in a {@code long}.
 *
 * <p>The IDs come from one {@link idgen.Client} with the default settings, unless the setting {@value #CLIENT} of the
 * session factory holds another.
 */
@IdGeneratorType(IdgenGenerator.class)
@ValueGenerationType(generatedBy = IdgenGenerator.class)
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD})
public @interface Idgen {
    /** The name of the setting whose value is the {@link idgen.Client} to use. Whoever sets it closes that client. */
    String CLIENT = "idgen.client";
}
