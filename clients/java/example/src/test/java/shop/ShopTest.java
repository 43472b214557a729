package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import idgen.IdgenException;
import idgen.hibernate.Idgen;
import idgen.testing.Fake;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.junit.jupiter.api.Test;

/** These tests need no daemon. */
class ShopTest {
    @Test
    void invoicesAreNumberedFromOne() {
        try (Fake fake = new Fake()) {
            assertEquals(1, fake.client().nextInSequence("invoices"));
        }
    }

    @Test
    void onlyStoringDrawsAnId() {
        try (Fake fake = new Fake()) {
            Configuration configuration = Shop.configuration();
            configuration.getProperties().put(Idgen.CLIENT, fake.client());
            try (SessionFactory factory = configuration.buildSessionFactory()) {
                Invoice tea = new Invoice("tea");
                factory.inTransaction(session -> session.persist(tea));

                fake.fail(IdgenException.Code.EXHAUSTED);
                assertEquals("tea", factory.fromTransaction(session -> session.merge(tea)).item());
                assertThrows(IdgenException.class,
                        () -> factory.inTransaction(session -> session.persist(new Invoice("cake"))));
            }
        }
    }
}
