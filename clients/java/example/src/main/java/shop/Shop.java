package shop;

import idgen.Bounds;
import idgen.Layout;
import java.time.Duration;
import java.time.Instant;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;

/** Stores invoices in the PostgreSQL database at DATABASE_URL, and finds them again. */
public final class Shop {
    private Shop() {
    }

    /** Stores one invoice in each of Hibernate's three ways. */
    public static void main(String[] args) {
        try (SessionFactory factory = configuration().buildSessionFactory()) {
            Invoice tea = new Invoice("tea");
            Invoice cake = new Invoice("cake");
            factory.inTransaction(session -> session.persist(tea));
            factory.inStatelessTransaction(session -> session.insert(cake));
            Invoice cup = factory.fromTransaction(session -> session.merge(new Invoice("cup")));

            factory.inSession(session -> {
                for (Invoice stored : new Invoice[] {tea, cake, cup}) {
                    System.out.println(stored.id() + " " + session.find(Invoice.class, stored.id()).item());
                }
                System.out.println(countRecent(session) + " in the last hour");
            });
        }
    }

    static Configuration configuration() {
        return new Configuration().addAnnotatedClass(Invoice.class)
                .setProperty("hibernate.connection.url", System.getenv("DATABASE_URL"))
                .setProperty("hibernate.hbm2ddl.auto", "create");
    }

    static long countRecent(Session session) {
        Instant now = Instant.now();
        Bounds bounds = Layout.parse("thread").bounds(now.minus(Duration.ofHours(1)), now);

        return session.createSelectionQuery("select count(*) from Invoice where id between ?1 and ?2", Long.class)
                .setParameter(1, bounds.lowest()).setParameter(2, bounds.highest()).getSingleResult();
    }
}
