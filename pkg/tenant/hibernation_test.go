package tenant

import (
	"errors"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/schedule"
	"github.com/fleetward/fleetward/internal/text"
	"github.com/fleetward/fleetward/pkg/work"
)

const nightly = dev + "hibernation: {sleepSchedule: '0 20 * * *', wakeSchedule: '0 8 * * *', timeZone: Asia/Tokyo}"

func TestACommandHoldsUntilTheNextChangeInTheTenantsZone(t *testing.T) {
	g, from := NewWithT(t), atlas(t, nightly, "")
	night := time.Date(2026, time.December, 1, 13, 0, 0, 0, time.UTC) // 22:00 in Tokyo
	from.tenant.Annotations = map[string]string{commandAnnotation: commandWake}
	takeCommand(from.tenant, true, night)
	g.Expect(from.tenant.Annotations).NotTo(HaveKey(commandAnnotation))

	calendar, err := schedule.Read(ofKind(newBlueprint(from).render(site{}), "Namespace")[0].GetAnnotations()[protocol.HibernationAnnotation])
	g.Expect(err).NotTo(HaveOccurred())
	asleep, next := calendar.At(night)
	g.Expect(asleep).To(BeFalse())
	g.Expect(next).To(Equal(night.Add(22 * time.Hour)))
}

func TestThePlanIsDeliveredWhenNothingElseCanBe(t *testing.T) {
	g := NewWithT(t)
	sleeping := newBlueprint(atlas(t, nightly, ""))
	delivered := ofKind(sleeping.render(site{}), "Namespace")[0]
	g.Expect(sleeping.replan(delivered)).To(BeNil())

	from := atlas(t, dev, "accessControl: {privileged: {namespaces: ['(']}}")
	broken := newBlueprint(from)
	g.Expect(broken.renderable).To(BeFalse())
	g.Expect(broken.replan(delivered).GetAnnotations()).NotTo(HaveKey(protocol.HibernationAnnotation))

	from.unreadable = errors.New("a field has another type")
	g.Expect(newBlueprint(from).replan(delivered)).To(BeNil())
}

func TestAClustersWordOnHibernation(t *testing.T) {
	g, b := NewWithT(t), newBlueprint(atlas(t, nightly, ""))
	said := &fleetwardv1alpha1.HibernationReport{Plan: text.Hash(b.hibernation), Spared: "StatefulSet dev/db"}
	said.State = fleetwardv1alpha1.Asleep
	out, result := &rendered{}, &work.Result{}
	g.Expect(b.foldHibernation(said, out, result)).To(HaveValue(Equal(said.HibernationState)))
	g.Expect(out.warnings).To(ConsistOf(HaveSuffix("would delete their volumes: StatefulSet dev/db")))
	g.Expect(result).To(HaveValue(BeZero()))

	said.Spared, said.Running, said.Unwatched = "", "DaemonSet dev/logs", "Rollout.argoproj.io: conversion failed"
	out = &rendered{}
	b.foldHibernation(said, out, result)
	g.Expect(out.warnings).To(ConsistOf("still running while the tenant sleeps: DaemonSet dev/logs", HaveSuffix("Rollout.argoproj.io: conversion failed")))

	said.Plan, said.Failed = "an older one", "it is overdue"
	g.Expect(b.foldHibernation(said, out, result)).To(BeNil())
	g.Expect(result.Failures).To(ConsistOf(work.Problem{Reason: ReasonHibernationFailed, Message: "it is overdue"}))
	g.Expect(result.Waits).To(HaveLen(1))
}

func TestTheSummarySaysAsleepOnlyIfEveryClusterDoes(t *testing.T) {
	on := func(ready metav1.ConditionStatus, state fleetwardv1alpha1.SleepState) outcome {
		return outcome{status: v1beta2.ClusterStatus{Ready: ready, Hibernation: &fleetwardv1alpha1.HibernationState{State: state}}}
	}
	asleep, awake := on(metav1.ConditionTrue, fleetwardv1alpha1.Asleep), on(metav1.ConditionTrue, fleetwardv1alpha1.Awake)
	silent, pending := on(metav1.ConditionUnknown, fleetwardv1alpha1.Asleep), outcome{status: v1beta2.ClusterStatus{Ready: metav1.ConditionFalse}}
	refused := on(metav1.ConditionFalse, fleetwardv1alpha1.Asleep)
	refused.sleepFailed = true
	g, scheduled := NewWithT(t), newBlueprint(atlas(t, nightly, ""))
	for summary, outcomes := range map[string][]outcome{
		"Asleep":     {asleep, asleep},
		"Awake":      {awake},
		"Asleep 1/2": {asleep, refused},
		"Asleep 1/3": {asleep, awake, silent},
		"Awake 1/2":  {awake, pending},
		"Unknown":    {silent},
		"":           nil,
	} {
		g.Expect(scheduled.summarizeHibernation(outcomes)).To(Equal(summary))
	}
	g.Expect(newBlueprint(atlas(t, dev, "")).summarizeHibernation([]outcome{pending})).To(BeEmpty())
}
