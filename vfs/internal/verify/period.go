package verify

// Period is an hour, a day or the like that loses a sound backup.
type Period struct {
	// StandIn stays for it. The others follow in steps of one, in the order in which they
	// would take its place.
	StandIn int

	step, last int
}

// PeriodOf goes from the backup that stays for a period, in steps of 1 or -1, for as long
// as it is inside. It returns no period unless a sound backup goes there.
func (s Series) PeriodOf(standIn, step int, inside func(i int) bool) (_ Period, loses bool) {
	p := Period{StandIn: standIn, step: step, last: standIn}
	for i := standIn + step; inside(i); i += step {
		if s.Goes(i) && s.Sound(i) {
			p.last = i
		}
	}
	return p, p.last != standIn && s.Sound(standIn)
}

// Needed returns the backups that must stay because a period's stand-in has not passed its
// check: the first good one, and in the place of a damaged one also the first unchecked.
// canProve says that the series has a good backup, so that an unchecked one is suspect.
func (s Series) Needed(p Period, canProve bool) (needed []int, _ error) {
	standIn := s.Verdict(p.StandIn)
	if standIn == nil || IsProven(standIn) {
		return nil, nil
	}
	filled := !IsHollow(standIn)
	for i := p.StandIn; i != p.last && (canProve || !filled); {
		i += p.step
		if !s.Sound(i) {
			continue
		}
		if err := s.learn(i); err != nil {
			return nil, err
		}
		switch verdict := s.Verdict(i); {
		case IsProven(verdict):
			return append(needed, i), nil
		case verdict != nil && !IsHollow(verdict) && !filled:
			needed = append(needed, i)
			filled = true
		}
	}
	return needed, nil
}
