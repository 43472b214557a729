/** A client for the idgen daemon. Start at {@link idgen.Client}. */
@SuppressWarnings("requires-automatic")
module idgen {
    // Only the package idgen.hibernate needs these.
    requires static java.naming;
    requires static java.sql;
    requires static jakarta.persistence;
    requires static org.hibernate.orm.core;
    // Only the package idgen.jackson needs these, and either version of databind is enough.
    requires static com.fasterxml.jackson.annotation;
    requires static com.fasterxml.jackson.databind;
    requires static tools.jackson.databind;

    exports idgen;
    exports idgen.hibernate;
    exports idgen.jackson;
    exports idgen.testing;
}
