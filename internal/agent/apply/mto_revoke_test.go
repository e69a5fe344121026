package apply

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

func TestAClassKeepsOnlyTheRolesThatEveryWorkGivesIt(t *testing.T) {
	g, order := NewWithT(t), &protocol.MTOTakeOver{}
	state := mtoState{orders: []*protocol.MTOTakeOver{order}}
	g.Expect(state.classHas("edit", "admin")).To(BeFalse(), "with no roles known, the defaults count")
	g.Expect(state.classHas("edit", "view")).To(BeTrue())
	g.Expect(state.classHas("edit", "debug")).To(BeTrue())

	order.AddRole("owner", "debug")
	order.AddRole("edit", "admin")
	g.Expect(state.classHas("owner", "debug")).To(BeTrue())
	g.Expect(state.classHas("owner", "admin")).To(BeFalse())
	g.Expect(state.classHas("edit", "debug")).To(BeFalse())
	g.Expect(state.classHas("edit", "edit")).To(BeTrue(), "admin includes it")

	state.orders = append(state.orders, &protocol.MTOTakeOver{})
	g.Expect(state.classHas("edit", "admin")).To(BeFalse())
}
