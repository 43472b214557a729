package protocol

import (
	"bytes"
	"fmt"
	"testing"
)

type laneVector struct {
	Name, Request, Reply string
	NowMS                uint64 `json:"now_ms"`
	AgeMS                uint64 `json:"age_ms"`
	BackMS               uint64 `json:"back_ms"`
	Last                 uint64 `json:",string"`
	ID                   *string
	Fields               map[string]string
	Values               []laneVector
	LookBack             []laneVector `json:"look_back"`
}

func TestLaneRequests(t *testing.T) {
	for _, v := range section[laneVector](t, "lane_requests") {
		built := AppendLaneAsk(nil, v.NowMS, v.AgeMS)
		if v.Name == "return" {
			built = AppendLaneReturn(nil, v.Last)
		}
		if !bytes.Equal(built, unhex(t, v.Request)) {
			t.Errorf("%s: built %x", v.Name, built)
		}
	}
}

func TestLanes(t *testing.T) {
	for _, v := range section[laneVector](t, "lanes") {
		body := expectReply(t, v.Name, unhex(t, v.Reply), OK)
		lane, err := ParseLane(body)
		f := v.Fields
		want := fmt.Sprint([]string{f["first"], f["stride"], f["start_ms"], f["end_ms"], f["step"], f["tick_ms"], f["renew_ms"], f["width"], f["mask"]})
		if got := fmt.Sprint(lane); err != nil || got[1:len(got)-1] != want[1:len(want)-1] || !bytes.Equal(AppendLane(nil, lane), body) {
			t.Fatalf("%s: parsed %+v, %v", v.Name, lane, err)
		}
		for _, value := range append(v.Values, v.LookBack...) {
			id, ok := lane.LookBack(value.NowMS, value.Last, value.BackMS)
			if ok != (value.ID != nil) || ok && fmt.Sprint(id) != *value.ID {
				t.Errorf("%s, %s: got %d, %t", v.Name, value.Name, id, ok)
			}
		}
	}
}

func TestBadLanes(t *testing.T) {
	for _, v := range section[laneVector](t, "bad_lanes") {
		frame := unhex(t, v.Reply)
		if lane, err := ParseLane(frame[HeaderSize:]); err == nil && Status(frame[1]) == OK {
			t.Errorf("%s: parsed %+v", v.Name, lane)
		}
	}
}

func TestLaneIDsAtExactIntervalsSpreadEvenly(t *testing.T) {
	const start, draws = 1767225600000, 20480
	lane := Lane{First: 40, Stride: 1 << 23, StartMS: start, EndMS: 2 * start, Step: 1, TickMS: 1, Width: 8, Mask: 1023}
	for _, intervalMS := range []uint64{1, 2, 3, 5, 10, 16, 50, 64, 100, 250, 256, 1000, 1024, 5000, 32768, 60000} {
		for _, n := range []uint64{2, 16, 256, 1024} {
			counts := make([]float64, n)
			for i := range uint64(draws) {
				id, _ := lane.Next(start+i*intervalMS, 0)
				counts[id%n]++
			}
			// For random draws, chi-squared is about n, give or take the root of 2n.
			chiSquared, expected := 0.0, draws/float64(n)
			for _, count := range counts {
				chiSquared += (count - expected) * (count - expected) / expected
			}
			if chiSquared > 1.25*float64(n)+30 {
				t.Errorf("every %d ms, modulo %d: chi-squared is %.0f", intervalMS, n, chiSquared)
			}
		}
	}
}
