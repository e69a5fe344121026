package main

import (
	"testing"

	"github.com/fleetward/fleetward/test/chartrepo/asprogram"
)

func TestMain(m *testing.M) { asprogram.Run(m, main) }

func TestTheProgramRendersAChartAsItsOwnChild(t *testing.T) { asprogram.ExpectRender(t) }
