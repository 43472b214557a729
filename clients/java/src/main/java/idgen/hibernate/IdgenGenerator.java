package idgen.hibernate;

import idgen.Client;
import java.util.EnumSet;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.hibernate.generator.BeforeExecutionGenerator;
import org.hibernate.generator.EventType;

/** The generator behind {@link Idgen}. It is public only so that Hibernate can make one. */
@SuppressWarnings("exports") // Whoever uses this package has Hibernate.
public final class IdgenGenerator implements BeforeExecutionGenerator {
    private static final long serialVersionUID = 1L;
    private static final Client DEFAULT_CLIENT = new Client();

    /** Hibernate calls this. */
    public IdgenGenerator() {
    }

    @Override
    public EnumSet<EventType> getEventTypes() {
        return EnumSet.of(EventType.INSERT);
    }

    @Override
    public Object generate(SharedSessionContractImplementor session, Object owner, Object current, EventType event) {
        Object setting = session.getFactory().getProperties().getOrDefault(Idgen.CLIENT, DEFAULT_CLIENT);
        if (setting instanceof Client client) {
            return client.next();
        }
        throw new IllegalArgumentException("the setting " + Idgen.CLIENT + " is a " + setting.getClass().getName()
                + "; set it in code to an idgen.Client, or leave it out and set IDGEN_SOCKET");
    }
}
