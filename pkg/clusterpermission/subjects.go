package clusterpermission

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	accountGroup = "authentication.open-cluster-management.io"
	accountKind  = "ManagedServiceAccount"
)

// AccountAddon is the addon that makes a ServiceAccount for each ManagedServiceAccount.
const AccountAddon = "managed-serviceaccount"

// stated returns the subjects of an entry that count.
func (e bindingEntry) stated() []rbacv1.Subject {
	if len(e.Subjects) == 0 && e.Subject != nil {
		return []rbacv1.Subject{*e.Subject}
	}
	return e.Subjects
}

// subjectsOf returns an entry's subjects as the cluster stores them, less the unresolved ones.
func (r *renderer) subjectsOf(entry bindingEntry) (subjects []rbacv1.Subject, valid bool) {
	if entry.Subject != nil && len(entry.Subjects) > 0 {
		r.warn(entry.path.Child("subject"), "is ignored, because subjects has entries")
	}
	if len(entry.stated()) == 0 {
		r.warn(entry.path.Child("subjects"), "is empty, so the entry binds nobody")
	}
	valid = true
	for i, subject := range entry.stated() {
		path := entry.path.Child("subject")
		if len(entry.Subjects) > 0 {
			path = entry.path.Child("subjects").Index(i)
		}
		if name, message := subjectFault(subject, entry.clusterWide); name != "" {
			r.fault(path.Child(name), ReasonInvalidEntry, "%s", message)
			valid = false
		} else if resolved, found := r.resolve(path, subject); found {
			subjects = append(subjects, resolved)
		}
	}
	return subjects, valid
}

// subjectFault returns the field at fault and the cause, or nothing.
func subjectFault(subject rbacv1.Subject, clusterWide bool) (name, message string) {
	if subject.Name == "" {
		return "name", "a subject needs a name"
	}
	switch subject.Kind {
	case rbacv1.UserKind, rbacv1.GroupKind:
		if subject.APIGroup != "" && subject.APIGroup != rbacv1.GroupName {
			return "apiGroup", "a " + subject.Kind + " is in " + rbacv1.GroupName
		}
	case accountKind:
		if subject.APIGroup != accountGroup {
			return "apiGroup", "a " + accountKind + " needs apiGroup " + accountGroup
		}
	case rbacv1.ServiceAccountKind:
		switch faults := validation.IsDNS1123Subdomain(subject.Name); {
		case subject.APIGroup != "":
			return "apiGroup", "a ServiceAccount has no apiGroup"
		case len(faults) > 0:
			return "name", "it is not a ServiceAccount name: " + strings.Join(faults, "; ")
		case clusterWide && subject.Namespace == "":
			return "namespace", "a ServiceAccount that is bound cluster-wide needs a namespace"
		}
	default:
		return "kind", `"` + subject.Kind + `" is not User, Group, ServiceAccount or ` + accountKind
	}
	return "", ""
}

func (r *renderer) resolve(path *field.Path, subject rbacv1.Subject) (rbacv1.Subject, bool) {
	switch {
	case subject.Kind == rbacv1.ServiceAccountKind:
		return subject, true
	case subject.Kind != accountKind:
		subject.APIGroup = rbacv1.GroupName
		return subject, true
	case r.AccountsError != nil:
		r.fault(path.Child("name"), ReasonManagedServiceAccountNotFound, "the hub cannot list %ss: %v", accountKind, r.AccountsError)
	case !r.Accounts.Has(subject.Name):
		r.fault(path.Child("name"), ReasonManagedServiceAccountNotFound,
			"there is no %s %q in the hub's namespace %s", accountKind, subject.Name, r.Permission.Namespace)
	case r.AccountNamespace == "":
		r.fault(path.Child("name"), ReasonManagedServiceAccountNotFound,
			"%s %q needs the %s addon, which is not installed on %s", accountKind, subject.Name, AccountAddon, r.Permission.Namespace)
	default:
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: r.AccountNamespace, Name: subject.Name}, true
	}
	return rbacv1.Subject{}, false
}
