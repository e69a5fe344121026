// Package v1alpha1 defines Fleetward's own kinds.
//
// +kubebuilder:object:generate=true
// +groupName=fleetward.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "fleetward.io", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &OwnershipRecord{}, &OwnershipRecordList{}, &TenantReport{}, &TenantReportList{})
	scheme.AddKnownTypes(GroupVersion, &UsageRecord{}, &UsageRecordList{}, &UsageReport{}, &UsageReportList{})
	scheme.AddKnownTypes(GroupVersion, &PriceTable{}, &PriceTableList{}, &LabelRecord{}, &LabelRecordList{})
	scheme.AddKnownTypes(GroupVersion, &FleetPermission{}, &FleetPermissionList{})
	scheme.AddKnownTypes(GroupVersion, &AccessPolicy{}, &AccessPolicyList{}, &AccessRequest{}, &AccessRequestList{})
	scheme.AddKnownTypes(GroupVersion, &NamespaceReport{}, &NamespaceReportList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
