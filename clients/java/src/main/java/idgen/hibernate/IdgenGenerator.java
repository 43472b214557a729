package idgen.hibernate;

import idgen.Client;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.EnumSet;
import java.util.Map;
import java.util.function.LongFunction;
import org.hibernate.MappingException;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.generator.AnnotationBasedGenerator;
import org.hibernate.generator.BeforeExecutionGenerator;
import org.hibernate.generator.EventType;
import org.hibernate.generator.GeneratorCreationContext;

/** The generator behind {@link Idgen}. It is public only so that Hibernate can make one. */
@SuppressWarnings("exports") // Whoever uses this package has Hibernate.
public final class IdgenGenerator implements BeforeExecutionGenerator, AnnotationBasedGenerator<Idgen> {
    private static final long serialVersionUID = 2L;
    private static final Client DEFAULT_CLIENT = new Client();
    private static final Map<Class<?>, LongFunction<Object>> FORMS = Map.of(
            long.class, id -> id,
            Long.class, id -> id,
            String.class, Long::toUnsignedString,
            BigInteger.class, id -> new BigInteger(Long.toUnsignedString(id)),
            BigDecimal.class, id -> new BigDecimal(Long.toUnsignedString(id)));

    private Class<?> type;

    /** Hibernate calls this. */
    public IdgenGenerator() {
    }

    @Override
    public void initialize(Idgen annotation, Member member, GeneratorCreationContext context) {
        type = member instanceof Field field ? field.getType() : ((Method) member).getReturnType();
        if (type.isAssignableFrom(Long.class) && type != Long.class) {
            // A superclass has declared it with a type variable. Hibernate resolves that, except in a composite key.
            type = context.getProperty() == null ? Long.class : context.getProperty().getType().getReturnedClass();
        }
        if (!FORMS.containsKey(type)) {
            throw new MappingException("@Idgen is on " + member.getDeclaringClass().getName() + "." + member.getName()
                    + " of type " + type.getSimpleName() + ", which cannot hold a 64-bit ID;"
                    + " use Long, long, String, BigInteger or BigDecimal");
        }
    }

    @Override
    public EnumSet<EventType> getEventTypes() {
        return EnumSet.of(EventType.INSERT);
    }

    @Override
    public boolean allowAssignedIdentifiers() {
        return true;
    }

    /** Overrides a method of Hibernate 7, which would otherwise leave a changed value out of an update. */
    public boolean allowMutation() {
        return true;
    }

    @Override
    public Object generate(SharedSessionContractImplementor session, Object owner, Object current, EventType event) {
        if (current != null && !(type == long.class && current.equals(0L))) {
            return current;
        }
        Object setting = session.getFactory().getProperties().getOrDefault(Idgen.CLIENT, DEFAULT_CLIENT);
        if (setting instanceof Client client) {
            return FORMS.get(type).apply(client.next());
        }
        throw new IllegalArgumentException("the setting " + Idgen.CLIENT + " is a " + setting.getClass().getName()
                + "; set it in code to an idgen.Client, or leave it out and set IDGEN_SOCKET");
    }
}
