package protocol

// These bound a pool's blocklist.
const (
	ShortestWord = 3
	LongestWord  = 12
	MostWords    = 2000
)

// IsWord reports whether a blocklist can hold word.
func IsWord(word string) bool {
	for _, c := range []byte(word) {
		if !isLetterOrDigit(c) {
			return false
		}
	}
	return len(word) >= ShortestWord && len(word) <= LongestWord
}

// PoolChanges is the body of PATCH /v1/keys/NAME. Absent fields stay as they are.
// Those after Blocklist cannot change, and are there so that the refusal can say why.
type PoolChanges struct {
	MaxLength *int     `json:"max_length,omitempty"`
	Filter    *bool    `json:"filter,omitempty"`
	Blocklist []string `json:"blocklist,omitzero"` // replaces the words that were added before

	Length       *int    `json:"length,omitempty"`
	Alphabet     *string `json:"alphabet,omitempty"`
	Prefix       *string `json:"prefix,omitempty"`
	TTLMS        *int64  `json:"ttl_ms,omitempty"`
	QuarantineMS *int64  `json:"quarantine_ms,omitempty"`
}

// Deleted is the reply of the routes that delete a sequence, a scope or a pool.
type Deleted struct {
	Kind string `json:"kind"` // sequence, scope or pool
	Name string `json:"name"` // NAME/SCOPE for a scope

	Warnings []string `json:"warnings,omitempty"`
}

// Declaration is the body of POST /v1/apply: sequences and pools by name.
type Declaration struct {
	Sequences map[string]SequenceSettings `json:"sequences,omitempty"`
	Pools     map[string]PoolSettings     `json:"pools,omitempty"`
}

// Applied is the reply of POST /v1/apply.
type Applied struct {
	Applied     bool         `json:"applied"` // false for a dry run
	Differences []Difference `json:"differences"`
	Warnings    []string     `json:"warnings,omitempty"`
}

// Difference says how one declared sequence or pool compares with the store.
type Difference struct {
	Kind   string `json:"kind"` // sequence or pool
	Name   string `json:"name"`
	Action Action `json:"action"`
	Before string `json:"before,omitempty"` // the settings, in words
	After  string `json:"after"`
}

// Action is what it takes to make the store match a declaration.
type Action string

// The actions.
const (
	ActionNone   Action = "none"
	ActionCreate Action = "create"
	ActionChange Action = "change"
)
