package idgen.hibernate;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.hibernate.annotations.IdGeneratorType;

/**
 * Has Hibernate 6.6 or later draw an entity's key from idgen when it stores the entity: {@code @Id @Idgen Long id}.
 *
 * <p>The IDs come from one {@link idgen.Client} with the default settings, unless the setting {@value #CLIENT} of the
 * session factory holds another.
 */
@IdGeneratorType(IdgenGenerator.class)
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.FIELD, ElementType.METHOD})
public @interface Idgen {
    /** The name of the setting whose value is the {@link idgen.Client} to use. Whoever sets it closes that client. */
    String CLIENT = "idgen.client";
}
