package work

import (
	"slices"
	"strconv"

	"github.com/fleetward/fleetward/internal/protocol"
)

// capacity limits a work's manifests. The count bounds its status, at about 1 KiB a manifest.
type capacity struct{ bytes, count int }

var (
	// roomy is where packing stops, leaving headroom for edits and renames.
	roomy = capacity{bytes: 256 << 10, count: 400}
	// full stays under the 500 KiB that OCM's webhook allows.
	full = capacity{bytes: 490 << 10, count: 600}
)

func sizeOf(entries map[Key]entry) int {
	size := 0
	for _, e := range entries {
		size += len(e.raw)
	}
	return size
}

// pack spreads the wanted entries over the side's parts. An object stays where it is; a new one
// is placed only if the side is open. Afterwards homes tells where each wanted entry went.
func (s *side) pack(want map[Key]entry, open bool) {
	before := s.homes
	s.homes = map[Key]*part{}
	for _, p := range s.live() {
		for key, held := range p.entries {
			e, wanted := want[key]
			switch home := before[key]; {
			case !wanted:
			case home == p:
				p.next[key], s.homes[key] = e, p
			case e.writes() && !home.applied(key):
				p.next[key] = held.asStub(modeProbe) // still moving; dropping it now would delete it
			}
		}
		s.evictGrown(p, open)
	}
	if !open {
		return
	}
	packer := s.newPacker(want)
	for _, e := range sortedEntries(want) {
		if s.homes[e.key] == nil {
			packer.place(e)
		}
	}
}

// evictGrown moves out the objects that grew until the part is no larger than it may be, or was.
func (s *side) evictGrown(p *part, open bool) {
	excess := sizeOf(p.next) - max(full.bytes-s.reserved, sizeOf(p.entries)-s.termsSize(p))
	if excess <= 0 {
		return
	}
	grown := sortedEntries(p.next)
	growth := func(e entry) int { return len(e.raw) - len(p.entries[e.key].raw) }
	slices.SortStableFunc(grown, func(a, b entry) int { return growth(b) - growth(a) })
	for _, e := range grown {
		if excess <= 0 || growth(e) <= 0 {
			return
		}
		delete(s.homes, e.key)
		delete(p.next, e.key)
		if open && e.mode != modeProbe {
			p.next[e.key] = e.asStub(modeProbe)
		}
		excess -= len(e.raw) - len(p.next[e.key].raw)
	}
}

// termsSize is how much of the reserved room a part uses now.
func (s *side) termsSize(p *part) int {
	return min(s.reserved, len(p.entries[protocol.Placeholder].raw))
}

// revived reports whether a part is a lost work of an earlier UID, made again only to be deleted.
func (s *side) revived(p *part) bool {
	_, hasPlaceholder := p.entries[protocol.Placeholder]
	return hasPlaceholder && len(p.entries) == 1 && p.name != s.firstName && !partName.MatchString(p.name)
}

type packer struct {
	side  *side
	parts []*part
	sizes map[*part]int
	// losing lists, by namespace, the parts that are dropping an object there.
	losing map[string][]*part
}

func (s *side) newPacker(want map[Key]entry) *packer {
	k := &packer{side: s, parts: slices.DeleteFunc(s.live(), s.revived), sizes: map[*part]int{}, losing: map[string][]*part{}}
	for _, p := range k.parts {
		k.sizes[p] = sizeOf(p.next)
		for key := range p.entries {
			if _, wanted := want[key]; !wanted && key != protocol.Placeholder && !slices.Contains(k.losing[key.Namespace], p) {
				k.losing[key.Namespace] = append(k.losing[key.Namespace], p)
			}
		}
	}
	return k
}

func (k *packer) place(e entry) {
	firstWithRoom := func(parts []*part, limit capacity) *part {
		for _, p := range parts {
			if _, movingOut := p.next[e.key]; !movingOut && len(p.next) < limit.count && k.sizes[p]+len(e.raw) <= min(limit.bytes, full.bytes-k.side.reserved) {
				return p
			}
		}
		return nil
	}
	// A new name joins the work that drops the old one, which makes a rename one generation.
	home := firstWithRoom(k.losing[e.key.Namespace], full)
	if home == nil {
		home = firstWithRoom(k.parts, roomy)
	}
	if home == nil {
		home = k.side.addPart()
		k.parts = append(k.parts, home)
	}
	home.next[e.key], k.side.homes[e.key] = e, home
	k.sizes[home] += len(e.raw)
}

func (s *side) addPart() *part {
	name := s.firstName
	for number := 0; name == "" || s.part(name) != nil; number++ {
		name = s.stem + "-" + strconv.Itoa(number)
	}
	s.parts = append(s.parts, newPart(name))
	return s.parts[len(s.parts)-1]
}
