package migrate

// ExportMayLack reports whether an export in a format may be without a part. Exports of format 1
// leave out the scopes if there are none, and date from before the record of the fleet's past.
func ExportMayLack(format int, part string) bool {
	return format == 1 && (part == "scopes" || part == "past")
}

// DroppedField reports whether earlier releases wrote a field that no longer means anything.
// These two tracked which daemons had reported their counters after a restore.
func DroppedField(name string) bool { return name == "awaited" || name == "reported" }
