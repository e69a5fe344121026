package charts

import (
	"bytes"
	"compress/flate"
	"encoding/json"

	"github.com/fleetward/fleetward/internal/hub/chart"
)

// packedResult is a result whose output is compressed, since one is kept for each namespace.
type packedResult struct {
	state   chart.State
	problem string
	output  []byte
}

func pack(result chart.Result) packedResult {
	packed := packedResult{state: result.State, problem: result.Problem}
	if result.State != chart.Rendered {
		return packed
	}
	// None of these calls can fail: the level is valid, the output was decoded from JSON, and a buffer takes anything.
	var buffer bytes.Buffer
	writer, _ := flate.NewWriter(&buffer, flate.BestSpeed)
	_ = json.NewEncoder(writer).Encode(result.Output)
	_ = writer.Close()
	packed.output = bytes.Clone(buffer.Bytes())
	return packed
}

func (p packedResult) unpack() chart.Result {
	result := chart.Result{State: p.state, Problem: p.problem}
	if p.state != chart.Rendered {
		return result
	}
	if err := json.NewDecoder(flate.NewReader(bytes.NewReader(p.output))).Decode(&result.Output); err != nil {
		return notRendered(chart.Result{State: chart.Unavailable, Problem: err.Error()})
	}
	return result
}

func (p packedResult) size() int { return len(p.output) + len(p.problem) }

// notFetched returns the result of a release whose chart could not be fetched.
func notFetched(err error) chart.Result {
	return chart.Result{State: chart.Unavailable, Problem: "cannot be fetched: " + err.Error()}
}

// notRendered words the problem in a result of the engine, if there is one.
func notRendered(result chart.Result) chart.Result {
	if result.Problem != "" {
		result.Problem = "cannot be rendered: " + result.Problem
	}
	return result
}
