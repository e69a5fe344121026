package render

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// maxOutcomeMessages limits each of an InstanceOutcome's lists of messages.
const maxOutcomeMessages = 5

// InstanceOutcome is what a render has made of one ClusterTemplateInstance.
type InstanceOutcome struct {
	// Keys are those of its objects, including any that it shares with another instance.
	Keys []work.Key
	// Failures and Waits say why some namespaces that it may select lack its objects.
	Failures, Waits []work.Problem
	Warnings        []string
	// CarriesOver is set if some of its objects stay as they were delivered, and were not rendered.
	CarriesOver bool
}

// InstanceOutcomes has the outcome of each ClusterTemplateInstance that may select a namespace, by name.
type InstanceOutcomes map[string]*InstanceOutcome

// of returns the outcome to add to. For one of the Tenant's own instances, whose name is "", nobody reads it.
func (o InstanceOutcomes) of(name string) *InstanceOutcome {
	if name == "" {
		return &InstanceOutcome{}
	}
	if o[name] == nil {
		o[name] = &InstanceOutcome{}
	}
	return o[name]
}

func appendSome[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if len(list) < maxOutcomeMessages && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// fail notes why an instance cannot be used in the namespace.
func (c *namespaceContents) fail(in *instance, reason string, err error) {
	outcome := c.outcomes.of(in.clusterInstance)
	message := text.Shorten(fmt.Sprintf("%s: %v", protocol.NamespaceKey(c.ns.name), err), MaxMessageBytes)
	outcome.Failures = append(outcome.Failures, work.Problem{Reason: reason, Message: message})
}

// noteWaiting notes why a ClusterTemplateInstance has made nothing in the namespace, unless that is noted already.
func (c *namespaceContents) noteWaiting(in *instance) {
	if in.clusterInstance == "" || c.labels.match(in.selector) == matchNo {
		return
	}
	outcome := c.outcomes.of(in.clusterInstance)
	switch {
	case len(in.faults) > 0:
		c.unusable = append(c.unusable, in)
	case len(outcome.Failures)+len(outcome.Waits) > 0:
		// It was tried here, and has failed or waits for its chart.
	case !in.usable:
		outcome.Waits = append(outcome.Waits, work.Problem{Reason: work.ReasonProgressing, Message: "the instance is not yet in use"})
	case c.labels.final:
		c.fail(in, ReasonTooLarge, errLabelsUnreported)
	default:
		message := fmt.Sprintf("the agent has yet to report the labels of %s", protocol.NamespaceKey(c.ns.name))
		outcome.Waits = append(outcome.Waits, work.Problem{Reason: work.ReasonProgressing, Message: message})
	}
}

var errLabelsUnreported = errors.New("it has too many labels to tell whether the selector picks it")

// noteFrozen notes that the namespace has no room for what the ClusterTemplateInstances now ask for.
func (c *namespaceContents) noteFrozen() {
	for _, in := range c.instances {
		if in.clusterInstance != "" && c.labels.match(in.selector) != matchNo {
			c.fail(in, ReasonTooLarge, errOverLimit)
		}
	}
}

// noteRival tells each ClusterTemplateInstance among two instances that both make one object. The first has it.
func (c *namespaceContents) noteRival(first work.Object, second *instance) {
	madeFor, key := madeForOf(first.Manifest), first.Key()
	if madeFor == second.madeFor || !isFromTemplate(madeFor) {
		return
	}
	for _, pair := range [][2]string{{madeFor, second.madeFor}, {second.madeFor, madeFor}} {
		outcome := c.outcomes.of(clusterInstanceIn(pair[0]))
		outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("spec.template: %s also makes %s %s", makerIn(pair[1]), key.Kind, key.Name))
	}
}

// makerIn describes what an object was made for.
func makerIn(madeFor string) string {
	switch name := clusterInstanceIn(madeFor); {
	case name != "":
		return KindClusterInstance + " " + name
	case isFromTemplate(madeFor):
		return "a Tenant's own instance of Template " + templateIn(madeFor)
	}
	return "another of the tenant's objects"
}

// sharedObjects returns the objects that a ClusterTemplateInstance with sync off shares with another instance. They
// have the other's mark, and must stay when that goes.
func (c *namespaceContents) sharedObjects(in *instance) []work.Object {
	if in.clusterInstance == "" {
		return nil
	}
	stated, _ := in.objects(c.ns.name) // A mistake in the Template does not concern what was made from it earlier.
	others := map[work.Key]work.Object{}
	for _, object := range c.cluster.deliveredIn(c.ns.name) {
		madeFor := madeForOf(object.Manifest)
		if isFromTemplate(madeFor) && madeFor != in.madeFor {
			others[object.Key()] = object.Object
		}
	}
	return slices.DeleteFunc(stated, func(object work.Object) bool {
		other, found := others[object.Key()]
		return !found || !sameContent(other.Manifest, object.Manifest)
	})
}

var unusableMessage = regexp.MustCompile(`^` + KindClusterInstance + ` \S+ cannot be used: `)

// RepeatsInstanceFault reports whether a render's refusal only repeats a fault of a ClusterTemplateInstance.
func RepeatsInstanceFault(refusal work.ObjectStatus) bool {
	return unusableMessage.MatchString(refusal.Message)
}

// addOutcomes adds one namespace's outcomes to the render's. A ClusterTemplateInstance that cannot be used makes the
// tenant unready, which is said once, of the first namespace that it may select.
func (r *renderer) addOutcomes(c *namespaceContents) {
	if r.out.ClusterInstances == nil && len(c.outcomes) > 0 {
		r.out.ClusterInstances = InstanceOutcomes{}
	}
	for _, in := range c.unusable {
		outcome, fault := r.out.ClusterInstances.of(in.clusterInstance), in.faults[0]
		if len(outcome.Failures) > 0 {
			continue
		}
		message := fault.Message
		if !in.isStandIn {
			message = fault.Field + ": " + message
		}
		outcome.Failures = append(outcome.Failures, work.Problem{Reason: fault.Reason, Message: message})
		r.refuse(c.ns.name, fault.Reason, "%s cannot be used: %s", in.field, message)
	}
	for name, one := range c.outcomes {
		all := r.out.ClusterInstances.of(name)
		all.Keys = append(all.Keys, one.Keys...)
		all.CarriesOver = all.CarriesOver || one.CarriesOver
		all.Failures = appendSome(all.Failures, one.Failures...)
		all.Waits = appendSome(all.Waits, one.Waits...)
		all.Warnings = appendSome(all.Warnings, one.Warnings...)
	}
}
