package validity

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

const (
	startKey = protocol.NotBeforeAnnotation
	endKey   = protocol.ExpiresAtAnnotation
)

var six = time.Date(2027, time.January, 5, 18, 0, 0, 0, time.UTC)

func annotated(pairs ...string) *metav1.ObjectMeta {
	object := &metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(six.Add(-4 * time.Hour))}
	for i := 0; i < len(pairs); i += 2 {
		metav1.SetMetaDataAnnotation(object, pairs[i], pairs[i+1])
	}
	return object
}

func TestEveryUnambiguousTimeIsRead(t *testing.T) {
	for _, value := range []string{
		"2027-01-05T18:00:00Z", "2027-01-05t18:00:00z", "2027-01-05 18:00:00Z", "2027-01-05T18:00Z", " 2027-01-05T18:00:00Z\n",
		"2027-01-05T20:00:00+02:00", "2027-01-05T13:00:00-0500", "2027-01-05 19:00+01", "2027-01-05 18:00 UTC",
		"2027-01-05 18:00:00 +0000 UTC", "2027-01-05 23:30:00 +05:30", "2027-01-05T18:00:00.999Z",
	} {
		period, mistakes := Of(annotated(endKey, value))
		NewWithT(t).Expect(mistakes).To(BeEmpty(), value)
		NewWithT(t).Expect(period).To(Equal(Period{ExpiresAt: six}), value)
	}
	period, _ := Of(annotated(startKey, "2027-01-05T17:59:59.001Z"))
	NewWithT(t).Expect(period).To(Equal(Period{NotBefore: six}))
}

func TestADoubtfulTimeIsAMistake(t *testing.T) {
	for value, cause := range map[string]string{
		"": "is empty", "2027-01-05": "no time of day", "2027-01-05T18:00:00": "no zone", "2027-01-05 18:00": "no zone",
		"2h": "is a duration", "7d": "is a duration", "2027-01-05 18:00 CST": "not a time", "01/05/2027": "not a time",
		"never": "not a time", "1799172000": "not a time", "2027-02-30T18:00:00Z": "not a time",
		"0001-01-01T00:00:00Z": "outside the years", "9999-12-31T23:00:00-05:00": "outside the years",
		strings.Repeat("9", 100_000): "too long",
	} {
		for _, key := range []string{startKey, endKey} {
			_, mistakes := Of(annotated(key, value))
			NewWithT(t).Expect(mistakes).To(ConsistOf(And(
				HaveField("Field", "metadata.annotations["+key+"]"),
				HaveField("Message", And(ContainSubstring(cause), MatchRegexp(`^.{1,200}$`))))))
		}
	}
	_, mistakes := Of(annotated(startKey, Format(six), endKey, Format(six)))
	NewWithT(t).Expect(mistakes).To(ConsistOf(HaveField("Message", ContainSubstring("is not after the start"))))
}

func TestAMisspeltKeyIsAMistake(t *testing.T) {
	g := NewWithT(t)
	for key, meant := range map[string]string{
		"fleetward.io/expiresAt": endKey, "fleetward.io/expires_at": endKey, "fleetward.io/expiry": endKey, "fleetward.io/epxires-at": endKey,
		"fleetward.io/not-after": endKey, "fleetward.io/ttl": endKey, "fleetwrad.io/expires-at": endKey, "fleetward/expires-at": endKey,
		"rbac.fleetward.com/expires-at": endKey, "fleetward.io.expires-at": endKey, "Fleetward.io/expires-at": endKey,
		"fleetward.io/notBefore": startKey, "fleetward.io/not-befor": startKey, "fleetward.io/starts-at": startKey,
	} {
		_, mistakes := Of(annotated(key, Format(six)))
		g.Expect(mistakes).To(ConsistOf(HaveField("Message", ContainSubstring("write "+meant))), key)
	}
	_, mistakes := Of(&metav1.ObjectMeta{Labels: map[string]string{endKey: "2027-01-05"}})
	g.Expect(mistakes).To(ConsistOf(HaveField("Field", "metadata.labels["+endKey+"]")))

	others := annotated("fleetward.io/applier", "Agent", "fleetward.io/reason", "x", "example.com/expires-at", "x", "expires-at", "x")
	_, mistakes = Of(others)
	g.Expect(mistakes).To(BeEmpty())
	g.Expect(Doubts(others)).To(ConsistOf(HaveField("Field", "metadata.annotations[expires-at]")))
}

func TestAPeriodIncludesItsStartAndNotItsEnd(t *testing.T) {
	g := NewWithT(t)
	start := six.Add(-time.Hour)
	period := Period{NotBefore: start, ExpiresAt: six}
	g.Expect(period.At(start.Add(-1))).To(Equal(NotYetValid))
	g.Expect(period.At(start)).To(Equal(Valid))
	g.Expect(period.At(six.Add(-1))).To(Equal(Valid))
	g.Expect(period.At(six)).To(Equal(Ended))
	g.Expect(Period{}.At(six)).To(Equal(Valid))
	g.Expect(Between(nil, &metav1.Time{}).At(six)).To(Equal(Ended))

	var news []time.Time
	created := start.Add(-time.Hour)
	for now := period.NextNews(created, created); !now.IsZero(); now = period.NextNews(created, now) {
		news = append(news, now)
	}
	g.Expect(news).To(Equal([]time.Time{start, six.Add(-15 * time.Minute), six}))
	g.Expect(Period{ExpiresAt: six}.WarnsAt(six.AddDate(-1, 0, 0))).To(Equal(six.Add(-24 * time.Hour)))

	g.Expect(Period{}.Covers(period)).To(BeTrue())
	g.Expect(period.Covers(Period{NotBefore: start})).To(BeFalse())
	g.Expect(period.Covers(Period{ExpiresAt: six})).To(BeFalse())
}

func TestAConditionDescribesOnlyItsOwnTimes(t *testing.T) {
	g := NewWithT(t)
	objects := []*metav1.ObjectMeta{
		annotated(), annotated(endKey, Format(six)), annotated(endKey, Format(six.Add(time.Second))), annotated(startKey, Format(six)),
		annotated(endKey, ""), annotated(endKey, "soon"), annotated("fleetward.io/expiry", Format(six)),
	}
	for _, described := range objects {
		var status []metav1.Condition
		if condition := Condition(nil, described, six); condition != nil {
			status = append(status, *condition)
		}
		for _, object := range objects {
			g.Expect(Describes(status, object)).To(Equal(object == described), "%v and %v", status, object.Annotations)
		}
	}
}

func TestAnEndStaysPassedWhenTheClockIsSetBack(t *testing.T) {
	g := NewWithT(t)
	object := annotated(endKey, Format(six))
	g.Expect(Condition(nil, object, six.Add(-61*time.Minute)).Reason).To(Equal(ReasonValid))
	g.Expect(Condition(nil, object, six.Add(-time.Hour)).Reason).To(Equal(ReasonEndsSoon))
	ended := []metav1.Condition{*Condition(nil, object, six)}
	g.Expect(Condition(ended, object, six.Add(-2*time.Hour)).Reason).To(Equal(ReasonEnded))
	g.Expect(Condition(ended, annotated(endKey, Format(six.Add(4*time.Hour))), six).Reason).To(Equal(ReasonValid))
}
