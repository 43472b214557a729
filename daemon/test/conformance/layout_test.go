package conformance

import (
	"fmt"
	"strings"
	"time"

	"example.com/idgen/protocol/layout"
)

// span is a vector of bounds. Lowest is nil if the span must be refused.
type span struct {
	Name, Layout    string
	EpochMS         int64 `json:"epoch_ms"`
	TickMS          int64 `json:"tick_ms"`
	Unsigned        bool
	FromMS          int64 `json:"from_ms"`
	ToMS            int64 `json:"to_ms"`
	Lowest, Highest *string
}

// layoutScripts try each client's Layout. Their server never answers, unless they say otherwise.
func layoutScripts(v vectors) []script {
	scripts := []script{{"knows every preset", presets}, {"refuses what is no layout", badLayouts}, {"gives bounds in the daemon's layout", daemonsBounds}}
	for _, d := range v.Decoded {
		scripts = append(scripts, script{"decodes offline " + d.Name, func(s *scene) { d.verify(d.offline(s)) }})
	}
	for _, d := range v.BadDecodes {
		scripts = append(scripts, script{"refuses to decode " + d.Name, func(s *scene) { d.offline(s).fails("ARGUMENT", "") }})
	}
	for _, b := range v.Bounds {
		scripts = append(scripts, script{"gives bounds " + b.Name, b.play})
	}
	return scripts
}

func (d decoding) offline(s *scene) answer {
	return s.do("layout %s %d %d true decode %s", d.Layout, d.EpochMS, d.TickMS, d.ID)
}

func (b span) play(s *scene) {
	a := s.do("layout %s %d %d %t bounds %d %d", b.Layout, b.EpochMS, b.TickMS, b.Unsigned, b.FromMS, b.ToMS)
	if b.Lowest == nil {
		a.fails("ARGUMENT", "")
	} else {
		a.is(*b.Lowest, *b.Highest)
	}
}

func presets(s *scene) {
	const id = 0x1234_5678_9ABC_DE
	day := time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range append(layout.Presets(), "_Time:41,_machine_:_10,counter:12_") {
		l, err := layout.Parse(strings.ReplaceAll(name, "_", " "))
		check(s.t, err)
		decoded, err := l.Decode(id)
		check(s.t, err)
		decoding{TimeMS: decoded.Time.UnixMilli(), Fields: decoded.Fields}.verify(s.do("layout %s - - false decode %d", strings.ToUpper(name), id))
		lowest, highest, err := l.Bounds(day, day.Add(time.Hour))
		check(s.t, err)
		s.do("layout %s - - false bounds %d %d", name, day.UnixMilli(), day.Add(time.Hour).UnixMilli()).is(lowest, highest)
	}
}

func badLayouts(s *scene) {
	for _, text := range []string{
		"snowflak", "_", "time", "time:", "time:0,counter:12", "time:64", "time:41,", "time:41,counter:x", "time:41,counter:24",
		"counter:12,time:41", "time:41,counter:5,counter:5", "time:20,time:20", "time:41,counter:" + strings.Repeat("9", 300),
	} {
		s.do("layout %s - - false decode 1", text).fails("ARGUMENT", "")
	}
	for _, tickMS := range []int{0, 1001} {
		s.do("layout thread - %d false decode 1", tickMS).fails("ARGUMENT", "tick")
	}
}

func daemonsBounds(s *scene) {
	s.serve(func(request) []byte { return infoReply("time:41,counter:23", 1000, 10) })
	// The daemon is unsigned, so its last tick is not cut at the sign bit.
	s.do("bounds 1015 %d", int64(1)<<45).is(1<<23, fmt.Sprint(^uint64(0)))
}
