/** A client for the idgen daemon. Start at {@link idgen.Client}. */
@SuppressWarnings("requires-automatic")
module idgen {
    // Only the package idgen.hibernate needs these.
    requires static java.naming;
    requires static java.sql;
    requires static jakarta.persistence;
    requires static org.hibernate.orm.core;

    exports idgen;
    exports idgen.hibernate;
    exports idgen.testing;
}
