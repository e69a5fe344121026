package convert

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyAWholeValueKeepsItsType(t *testing.T) {
	for written, want := range map[string]string{
		"port: ${p}":                `port: "${{p}}"`,
		"größen:\n- ${p} # usual":   "größen:\n- \"${{p}}\" # usual",
		"${p}: ${p}":                `${p}: "${{p}}"`,
		`port: "${p}"`:              `port: "${p}"`,
		"file: |\n  port: ${p}\n":   "file: |\n  port: ${p}\n",
		"command: expr 9000 - ${p}": "command: expr 9000 - ${p}",
	} {
		NewWithT(t).Expect(withTypedPlaceholders(written)).To(Equal(want))
	}
}
