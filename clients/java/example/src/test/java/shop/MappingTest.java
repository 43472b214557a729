package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import idgen.Layout;
import idgen.hibernate.Idgen;
import idgen.testing.Fake;
import jakarta.persistence.Column;
import jakarta.persistence.Embeddable;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.IdClass;
import jakarta.persistence.MappedSuperclass;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.stream.Stream;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where {@code @Idgen} may stand, and what the database then holds. */
class MappingTest {
    private static final String PARCEL = "id, boxed, plain, text, whole, exact, seal from Parcel";
    private static Fake fake;
    private static SessionFactory factory;

    @BeforeAll
    static void start() {
        fake = new Fake();
        factory = factoryFor(fake, Parcel.class, Label.class, Crate.class, Pallet.class, Line.class);
    }

    @BeforeEach
    void empty() {
        factory.getSchemaManager().truncateMappedObjects();
    }

    @AfterAll
    static void stop() {
        factory.close();
        fake.close();
    }

    @ParameterizedTest
    @EnumSource
    void eachEmptyColumnGetsAnIdOfItsOwn(Way way) {
        long before = fake.client().next();
        Parcel parcel = way.store(new Parcel());
        long after = fake.client().next();

        List<String> row = row(factory, PARCEL);
        assertEquals(parcel.values(), row);
        assertEquals(7, row.stream().map(Long::valueOf).filter(id -> before < id && id < after).distinct().count());
    }

    @ParameterizedTest
    @EnumSource
    void anIdThatWasSetIsKept(Way way) {
        Parcel parcel = new Parcel();
        parcel.id = 1L;
        parcel.boxed = 0L;
        parcel.plain = 3;
        parcel.text = "four";
        parcel.whole = BigInteger.valueOf(5);
        parcel.exact = BigDecimal.valueOf(6);
        parcel.wrapping.seal = 7L;

        List<String> expected = List.of("1", "0", "3", "four", "5", "6", "7");
        assertEquals(expected, way.store(parcel).values());
        assertEquals(expected, row(factory, PARCEL));
    }

    @ParameterizedTest
    @EnumSource
    void aKeyMayBeTextOrPrimitiveOrInheritedOrAPart(Way way) {
        long before = fake.client().next();
        List<String> keys = List.of(way.store(new Label()).id, String.valueOf(way.store(new Crate()).id),
                String.valueOf(way.store(new Pallet()).id()), String.valueOf(way.store(new Line()).id));
        long after = fake.client().next();

        assertEquals(keys,
                row(factory, "Label.id a, Crate.id b, Pallet.id c, Line.id d from Label, Crate, Pallet, Line"));
        assertEquals(4, keys.stream().map(Long::valueOf).filter(id -> before < id && id < after).distinct().count());
    }

    @ParameterizedTest
    @EnumSource
    void eachKindOfKeyIsKeptIfItWasSet(Way way) {
        Label label = new Label();
        label.id = "one";
        Crate crate = new Crate();
        crate.id = 2;
        Line line = new Line();
        line.id = 3L;
        Stream.of(label, crate, line).forEach(way::store);
        assertEquals(List.of("one", "2", "3"),
                row(factory, "Label.id a, Crate.id b, Line.id c from Label, Crate, Line"));
    }

    @Test
    void anUpdateKeepsEveryId() {
        Parcel parcel = Way.PERSIST.store(new Parcel());
        parcel.text = "merged";
        Way.MERGE.store(parcel);
        assertEquals(parcel.values(), row(factory, PARCEL));
        parcel.text = "updated";
        factory.inStatelessTransaction(session -> session.update(parcel));
        assertEquals(parcel.values(), row(factory, PARCEL));
    }

    @Test
    void anUnsignedIdIsStoredWithoutASignWhereTheTypeAllows() {
        // More than half of this layout's 69 years have passed.
        Layout late = Layout.parse("thread").withEpoch(Instant.EPOCH).withUnsigned(true);
        try (Fake unsigned = new Fake(late); SessionFactory other = factoryFor(unsigned, Unsigned.class)) {
            other.inTransaction(session -> session.persist(new Unsigned()));
            for (String value : row(other, "id, whole from Unsigned")) {
                assertTrue(value.matches("[0-9]+") && new BigInteger(value).bitLength() == 64, value);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(classes = {IntegerKey.class, UuidKey.class, DoubleColumn.class})
    void aTypeThatCannotHoldAnIdIsRefusedAtTheStart(Class<?> entity) {
        Throwable failure = assertThrows(RuntimeException.class, () -> factoryFor(fake, entity).close());
        while (failure.getCause() != null) {
            failure = failure.getCause();
        }
        assertTrue(failure.getMessage().matches(".*" + entity.getSimpleName() + "\\.wrong .*; use Long.*"),
                failure.getMessage());
    }

    private static SessionFactory factoryFor(Fake ids, Class<?>... entities) {
        Configuration configuration = Shop.configuration();
        Arrays.stream(entities).forEach(configuration::addAnnotatedClass);
        configuration.getProperties().put(Idgen.CLIENT, ids.client());
        return configuration.buildSessionFactory();
    }

    private static List<String> row(SessionFactory database, String query) {
        Object[] row = database.fromTransaction(
                session -> session.createNativeQuery("select " + query, Object[].class).getSingleResult());
        return Arrays.stream(row).map(String::valueOf).toList();
    }

    enum Way {
        PERSIST, INSERT, MERGE;

        <T> T store(T entity) {
            switch (this) {
                case PERSIST -> factory.inTransaction(session -> session.persist(entity));
                case INSERT -> factory.inStatelessTransaction(session -> session.insert(entity));
                default -> {
                    return factory.fromTransaction(session -> session.merge(entity));
                }
            }
            return entity;
        }
    }

    @Entity(name = "Parcel")
    static class Parcel {
        @Id @Idgen private Long id;
        @Idgen private Long boxed;
        @Idgen private long plain;
        @Idgen private String text;
        @Idgen private BigInteger whole;
        @Idgen @Column(precision = 20) private BigDecimal exact;
        private Wrapping wrapping = new Wrapping();

        List<String> values() {
            return Stream.of(id, boxed, plain, text, whole, exact, wrapping.seal).map(String::valueOf).toList();
        }
    }

    @Embeddable
    static class Wrapping {
        private String colour = "brown";
        @Idgen private Long seal;
    }

    @Entity(name = "Label")
    static class Label {
        @Id @Idgen private String id;
    }

    @Entity(name = "Crate")
    static class Crate {
        private long id;

        @Id @Idgen long getId() {
            return id;
        }

        void setId(long value) {
            id = value;
        }
    }

    @MappedSuperclass
    static class Stock<K extends Serializable> {
        @Id @Idgen private K id;

        K id() {
            return id;
        }
    }

    @Entity(name = "Pallet")
    static class Pallet extends Stock<Long> {
    }

    static class LineKey {
        private int tenant;
        private Long id;

        @Override
        public boolean equals(Object other) {
            return other instanceof LineKey key && tenant == key.tenant && Objects.equals(id, key.id);
        }

        @Override
        public int hashCode() {
            return Objects.hash(tenant, id);
        }
    }

    @Entity(name = "Line")
    @IdClass(LineKey.class)
    static class Line {
        @Id private int tenant = 7;
        @Id @Idgen private Long id;
    }

    @Entity(name = "Unsigned")
    static class Unsigned {
        @Id @Idgen private String id;
        @Idgen private BigInteger whole;
    }

    @Entity
    static class IntegerKey {
        @Id @Idgen private Integer wrong;
    }

    @Entity
    static class UuidKey {
        @Id @Idgen private UUID wrong;
    }

    @Entity
    static class DoubleColumn {
        @Id private Long id;
        @Idgen private double wrong;
    }
}
