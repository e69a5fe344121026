// Package schedule works out whether a tenant sleeps, from the time alone.
package schedule

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // the image has no zone files

	"github.com/robfig/cron/v3"
)

const (
	// lookBack covers the 29th of February. The cron library looks five years ahead.
	lookBack = (4*366 + 1) * 24 * time.Hour
	// maxTies bounds the search for a time at which only one of the schedules fires.
	maxTies = 1000
)

// Plan is a tenant's hibernation. Its JSON is stored on managed clusters.
type Plan struct {
	Sleep string `json:"sleep"`
	Wake  string `json:"wake"`
	// Zone is empty for UTC.
	Zone     string    `json:"zone,omitempty"`
	Override *Override `json:"override,omitempty"`
}

// Override counts as one more firing, and so holds until a schedule next fires.
type Override struct {
	Asleep bool      `json:"asleep"`
	At     time.Time `json:"at"`
}

// Encode returns the plan as it is stored, with its schedules in a form that every release can read.
func (p Plan) Encode() string {
	p.Sleep, p.Wake = portable(p.Sleep), portable(p.Wake)
	encoded, _ := json.Marshal(p) // strings and a time of this era always encode
	return string(encoded)
}

// Read parses a stored plan.
func Read(encoded string) (*Calendar, error) {
	var plan Plan
	if err := json.Unmarshal([]byte(encoded), &plan); err != nil {
		return nil, err
	}
	return plan.Parse()
}

// Calendar is a valid plan.
//
// Its schedules run on the wall clock, written as UTC. On real times the cron library would skip a
// firing in the hour that daylight saving time leaves out, and repeat one in the hour that it doubles.
type Calendar struct {
	sleep, wake cron.Schedule
	zone        *time.Location
	override    *Override
}

// Parse says what is wrong with a plan, by the names of the Tenant's fields.
func (p Plan) Parse() (*Calendar, error) {
	c := &Calendar{override: p.Override}
	var err error
	if c.sleep, err = parseCron(p.Sleep); err != nil {
		return nil, fmt.Errorf("sleepSchedule %q: %w", p.Sleep, err)
	}
	if c.wake, err = parseCron(p.Wake); err != nil {
		return nil, fmt.Errorf("wakeSchedule %q: %w", p.Wake, err)
	}
	if c.zone, err = time.LoadLocation(p.Zone); err != nil || p.Zone == "Local" {
		return nil, fmt.Errorf("timeZone %q is not a name such as Europe/Berlin", p.Zone)
	}
	if *c.sleep.(*cron.SpecSchedule) == *c.wake.(*cron.SpecSchedule) {
		return nil, errors.New("sleepSchedule and wakeSchedule are the same")
	}
	return c, nil
}

// At returns the state, by whichever schedule fired last, and when it next changes; zero for never.
// When both fire together, waking wins.
func (c *Calendar) At(now time.Time) (asleep bool, nextChange time.Time) {
	wall := c.wall(now)
	slept, woke := lastFiring(c.sleep, wall), lastFiring(c.wake, wall)
	asleep = slept.After(woke)
	if c.override != nil {
		// The hub's clock set it, and may be ahead of ours.
		if at := c.wall(c.override.At); !at.Before(slept) && !at.Before(woke) {
			if asleep = c.override.Asleep; at.After(wall) {
				wall = at
			}
		}
	}
	if asleep {
		return true, c.instant(c.wake.Next(wall))
	}
	for range maxTies {
		wall = c.sleep.Next(wall)
		if wall.IsZero() || !c.wake.Next(wall.Add(-time.Second)).Equal(wall) {
			return false, c.instant(wall)
		}
	}
	return false, time.Time{}
}

// lastFiring returns zero if there is none. The library can only look ahead, hence the bisection.
func lastFiring(schedule cron.Schedule, now time.Time) time.Time {
	firesAfter := func(start time.Time) bool { next := schedule.Next(start); return !next.IsZero() && !next.After(now) }
	early, late := now.Add(-lookBack), now
	if !firesAfter(early) {
		return time.Time{}
	}
	for late.Sub(early) > 30*time.Second {
		if middle := early.Add(late.Sub(early) / 2); firesAfter(middle) {
			early = middle
		} else {
			late = middle
		}
	}
	return schedule.Next(early)
}

// wall returns the latest time that the zone's clocks have shown. It stands still while an hour repeats.
func (c *Calendar) wall(now time.Time) time.Time {
	shown := func(t time.Time) time.Time {
		_, offset := t.In(c.zone).Zone()
		return t.UTC().Add(time.Duration(offset) * time.Second)
	}
	wall := shown(now)
	if changed, _ := now.In(c.zone).ZoneBounds(); !changed.IsZero() && shown(changed.Add(-time.Second)).After(wall) {
		return shown(changed.Add(-time.Second))
	}
	return wall
}

// instant returns when the zone's clocks first reach a time, or pass it.
func (c *Calendar) instant(wall time.Time) time.Time {
	if wall.IsZero() {
		return wall
	}
	const beyondAnyOffset = 24 * time.Hour
	early, late := wall.Add(-beyondAnyOffset).Unix(), wall.Add(beyondAnyOffset).Unix()
	for late-early > 1 {
		if middle := (early + late) / 2; c.wall(time.Unix(middle, 0)).Before(wall) {
			early = middle
		} else {
			late = middle
		}
	}
	return time.Unix(late, 0).UTC()
}
