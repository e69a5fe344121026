package charts

import (
	"context"
	"fmt"
	"time"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/engine"
	"github.com/fleetward/fleetward/internal/hub/chart/repository"
)

// These limit how long one command of the plugin can take, whoever has written its files.
const (
	maxDirectRenders = 2000
	maxDirectTime    = 10 * time.Minute
)

var errOutOfTime = fmt.Errorf("this command has spent %.0f minutes on charts, which is the limit", maxDirectTime.Minutes())

// ReadCredentials returns the credentials of a source that has some, or says why it cannot.
type ReadCredentials func(context.Context, chart.Source) (repository.Credentials, error)

// direct fetches each chart once, and renders each release once, while its caller waits.
type direct struct {
	readCredentials ReadCredentials
	archives        map[chart.Source]fetched
	results         map[string]packedResult
	room            int
	// spent is the time that fetches and renders have taken.
	spent time.Duration
}

// fetched has an archive, or else the result of all of its releases.
type fetched struct {
	archive []byte
	failure *chart.Result
}

// Direct returns a lookup whose results are never pending. It is not for concurrent use.
func Direct(ctx context.Context, readCredentials ReadCredentials) chart.Lookup {
	d := &direct{
		readCredentials: readCredentials, archives: map[chart.Source]fetched{}, results: map[string]packedResult{}, room: maxKeptBytes,
	}
	return func(release *chart.Release) chart.Result {
		digest := release.Digest()
		result, known := d.results[digest]
		if !known {
			began := time.Now()
			result = pack(d.render(ctx, release))
			d.spent += time.Since(began)
			d.results[digest] = result
			d.room -= result.size()
		}
		return result.unpack()
	}
}

// Skip returns the result of a release that the plugin does not try, for a reason.
func Skip(why string) chart.Result {
	return chart.Result{State: chart.Skipped, Problem: "is not rendered: " + why}
}

func (d *direct) render(ctx context.Context, release *chart.Release) chart.Result {
	found, known := d.archives[release.Source]
	switch {
	case found.failure != nil:
		return *found.failure
	case d.spent >= maxDirectTime:
		return notFetched(errOutOfTime)
	case len(d.results) >= maxDirectRenders:
		return Skip(fmt.Sprintf("one command renders at most %d releases", maxDirectRenders))
	case d.room < 0:
		return Skip(errNoRoom.Error())
	case !known && len(d.archives) >= maxCharts:
		return Skip(errTooManyCharts.Error())
	case !known:
		d.archives[release.Source] = d.fetch(ctx, release.Source)
		return d.render(ctx, release)
	}
	return notRendered(engine.Render(ctx, found.archive, release, engine.DefaultLimits))
}

func (d *direct) fetch(ctx context.Context, source chart.Source) fetched {
	var credentials repository.Credentials
	var err error
	if source.HasCredentials() {
		credentials, err = d.readCredentials(ctx, source)
	}
	if err != nil {
		return fetched{failure: new(Skip(err.Error()))}
	}
	archive, err := repository.Fetch(ctx, source, credentials)
	if err != nil {
		return fetched{failure: new(notFetched(err))}
	}
	d.room -= len(archive)
	return fetched{archive: archive}
}
