package migrate

import "example.com/idgen/daemon/internal/state"

// Folder brings a state folder of an earlier release up to date, before a daemon begins on it.
//
// The files need no conversion, since each format has only added fields. Their next write gives them the present
// format, which earlier releases refuse. What is left to do is to drop the scopes that those releases remembered.
func Folder(folder *state.Folder) error { return folder.Forget("scopes/") }
