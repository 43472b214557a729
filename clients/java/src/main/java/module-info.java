/** A client for the idgen daemon. Start at {@link idgen.Client}. */
module idgen {
    exports idgen;
}
