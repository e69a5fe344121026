package render

import (
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// This file says, for each restriction, where an object can name what is restricted.

var restrictionRules = map[string]restrictionRule{
	onStorageClasses: {
		requests: append(workloads(), edits("", "persistentvolumeclaims")),
		uses:     storageClassUses,
		allows:   isListed, refused: named("the storage class"), instead: mayUseListed,
	},
	onIngressClasses: {
		requests: []registrationv1.RuleWithOperations{ingresses},
		uses:     ingressClassUses,
		allows:   isListed, refused: named("the ingress class"), instead: mayUseListed,
	},
	onPriorityClasses: {
		requests: workloads(),
		uses:     `[[string($pod.?priorityClassName.orValue(""))]]`,
		allows:   isListed, refused: named("the priority class"), instead: mayUseListed,
	},
	onRegistries: {
		requests: append(workloads(), rule("", []string{"pods/ephemeralcontainers"}, registrationv1.Update)),
		uses:     imageUses,
		allows:   `strings.quote(` + registryOfImage + `) in variables.entries`,
		refused:  named("the image"),
		instead:  `"its registries are " + variables.shownList + ", and an image that names no registry counts as \"\""`,
	},
	onAccounts: {
		requests: workloads(),
		uses:     `[[string($pod.?serviceAccountName.orValue("default"))]]`,
		allows:   "!(" + isListed + ")", refused: named("the service account"), instead: `"it may use any but " + variables.shownList`,
	},
	onHosts: {
		requests: append(gatewayKinds(), ingresses, edits("route.openshift.io", "routes")),
		uses:     hostUses,
		allows:   isAllowedHost,
		refused:  `($value == "" ? ` + whatHasNoHost + ` : ` + named("the host") + `)`,
		instead:  mayUseHosts,
	},
	onNodePorts: {
		requests: []registrationv1.RuleWithOperations{edits("", "services")},
		uses:     nodePortUses,
		allows:   "false", refused: "$value",
		instead: `"it may use the type ClusterIP, or LoadBalancer with allocateLoadBalancerNodePorts: false " +
			"and externalTrafficPolicy: Cluster"`,
	},
	onHostPorts: {
		requests: workloads(),
		uses:     hostPortUses,
		allows:   "false", refused: "$value", instead: `"it may use container ports, behind a Service"`,
	},
}

func edits(group string, resources ...string) registrationv1.RuleWithOperations {
	return rule(group, resources, registrationv1.Create, registrationv1.Update)
}

var ingresses = edits(networkingv1.GroupName, "ingresses")

// gatewayKinds matches the Gateway API's kinds that have hosts, in every version, since clusters serve different ones.
// A rule needs no CRD: it matches nothing until a cluster has the kind, and holds from then on.
func gatewayKinds() []registrationv1.RuleWithOperations {
	kinds := []registrationv1.RuleWithOperations{
		edits("gateway.networking.k8s.io", "httproutes", "grpcroutes", "tlsroutes", "gateways", "listenersets"),
		edits("gateway.networking.x-k8s.io", "xlistenersets"),
	}
	for i := range kinds {
		kinds[i].APIVersions = []string{"*"}
	}
	return kinds
}

// workloads matches pods, and the built-in kinds that have a template for them. Any other kind is judged by its pods.
func workloads() []registrationv1.RuleWithOperations {
	return []registrationv1.RuleWithOperations{
		edits("", "pods", "replicationcontrollers"),
		edits("apps", "deployments", "replicasets", "statefulsets", "daemonsets"),
		edits("batch", "jobs", "cronjobs"),
	}
}

const (
	podSpec = `request.resource.resource == "pods" ? $object.spec :
		request.resource.resource == "cronjobs" ? $object.spec.jobTemplate.spec.template.spec : $object.spec.template.spec`
	containers = `($pod.containers + $pod.?initContainers.orValue([]) + $pod.?ephemeralContainers.orValue([]))`

	isListed     = `strings.quote($value) in variables.entries`
	mayUseListed = `"it may use " + variables.shownList`
)

// named returns CEL for a noun followed by $value in quotes.
func named(noun string) string { return `"` + noun + ` " + strings.quote($value)` }

// classUses returns CEL for the classes that some objects name, in a field of their spec or in an older annotation. Both
// are judged, since either may be the one that counts.
func classUses(objects, field, annotation string) string {
	return fmt.Sprintf(`%[1]s.filter(o, has(o.spec.%[2]s)).map(o, [string(o.spec.%[2]s)]) +
		%[1]s.filter(o, o.?metadata.?annotations[?%[3]q].hasValue()).map(o, [string(o.metadata.annotations[%[3]q])])`,
		objects, field, annotation)
}

// ownClassUses is classUses for $object itself, which counts as having the class "" if it names none. A default class
// has been filled in by the time that a policy sees it.
func ownClassUses(field, annotation string) string {
	return fmt.Sprintf(`[%s].map(uses, size(uses) > 0 ? uses : [[""]])[0]`, classUses("[$object]", field, annotation))
}

// claimTemplates may leave their class open. It is judged when the claim is made.
const claimTemplates = `($object.spec.?volumeClaimTemplates.orValue([]) +
	$pod.?volumes.orValue([]).filter(volume, has(volume.ephemeral)).map(volume, volume.ephemeral.volumeClaimTemplate))`

var (
	storageClassUses = `request.resource.resource == "persistentvolumeclaims" ? ` +
		ownClassUses("storageClassName", corev1.BetaStorageClassAnnotation) + ` : ` +
		classUses(claimTemplates, "storageClassName", corev1.BetaStorageClassAnnotation)
	ingressClassUses = ownClassUses("ingressClassName", "kubernetes.io/ingress.class")
)

const (
	// imageUses has each image with the name of its container or volume, so that a new container cannot borrow the image
	// of an old one. It skips a template's blank image, which a trigger or a webhook fills in before a pod has it.
	imageUses = `(` + containers + `.map(c, [string(c.?image.orValue("")), string(c.name)]) +
		$pod.?volumes.orValue([]).filter(volume, has(volume.image)).
			map(volume, [string(volume.image.?reference.orValue("")), string(volume.name)])).filter(use, use[0].trim() != "")`
	// registryOfImage follows the container runtimes: the part before the first slash is a registry only if it could
	// not be a repository's name.
	registryOfImage = `($value.matches("^(localhost|[^/]*[.:A-Z][^/]*)/") ? $value.split("/", 2)[0].lowerAscii() : "")`
)

const (
	// A rule with no host, and a default backend, get the requests for every host that nobody else serves.
	ingressHostUses = `($object.spec.?rules.orValue([]).map(rule, [string(rule.?host.orValue(""))]) +
		(has($object.spec.defaultBackend) ? [[""]] : []) +
		$object.spec.?tls.orValue([]).map(tls, tls.?hosts.orValue([]).map(host, string(host)).join(" ")).join(" ").split(" ").
			filter(host, host != "").map(host, [host]))`
	// With the policy Subdomain, a Route serves all the siblings of its host.
	routeHostUses = `[string($object.spec.?host.orValue(""))].map(host, [[host]] +
		($object.spec.?wildcardPolicy.orValue("") == "Subdomain" ? [["*" + host.find("[.].*")]] : []))[0]`
	// A Gateway API route with no host gets all the hosts of its Gateway. One whose parents are all Services is a
	// service mesh's, and gets none, unless it also asks for the cluster's default Gateways.
	gatewayRouteHostUses = `(size($object.?spec.?hostnames.orValue([])) > 0 ? $object.spec.hostnames.map(host, [string(host)]) :
		size($object.?spec.?parentRefs.orValue([])) > 0 && $object.spec.parentRefs.all(parent, parent.?kind.orValue("") == "Service") &&
			$object.spec.?useDefaultGateways.orValue("None") == "None" ? [] : [[""]])`
	// A listener with no host accepts every host, if its protocol has hosts at all.
	listenerHostUses = `$object.?spec.?listeners.orValue([]).
		filter(listener, has(listener.hostname) || listener.?protocol.orValue("") in ["HTTP", "HTTPS", "TLS"]).
		map(listener, [string(listener.?hostname.orValue(""))])`

	hostUses = `request.resource.resource == "ingresses" ? dyn(` + ingressHostUses + `) :
		request.resource.resource == "routes" ? dyn(` + routeHostUses + `) :
		request.resource.resource.endsWith("routes") ? dyn(` + gatewayRouteHostUses + `) : dyn(` + listenerHostUses + `)`
	whatHasNoHost = `(request.resource.resource == "ingresses" ? "a rule with no host, or a default backend" :
		request.resource.resource.endsWith("routes") ? "a route with no host" : "a listener with no host")`
)

var (
	hostPattern      = namespaceAnnotation(hostPatternAnnotation)
	refusesWildcards = namespaceAnnotation(hostWildcardsAnnotation) + ` != ""`

	isAllowedHost = allOf(
		`!(($value == "" || $value.startsWith("*")) && `+refusesWildcards+`)`,
		fmt.Sprintf(`(%[1]s || $value != "" && %[2]s != "" && $value.matches(%[3]q + %[2]s + %[4]q))`,
			isListed, hostPattern, patternStart, patternEnd))
	// Quoting keeps a pattern on one line. It also doubles the backslashes, which is undone.
	mayUseHosts = fmt.Sprintf(`"its listed hosts are " + variables.shownList +
		(%[1]s != "" ? ", and it may use those that match " + strings.quote(%[1]s).replace("\\\\", "\\") : "") +
		(%[2]s ? ", but no wildcard" : "")`,
		hostPattern, refusesWildcards)
)

const (
	// A LoadBalancer opens node ports too, unless it asks for none. With the policy Local, it opens one for health checks
	// even then. No other Service can have a healthCheckNodePort.
	nodePortUses = `($object.spec.?type.orValue("") == "NodePort" ? [["a Service of the type NodePort"]] : []) +
		($object.spec.?type.orValue("") == "LoadBalancer" && $object.spec.?allocateLoadBalancerNodePorts.orValue(true) ?
			[["a LoadBalancer that allocates node ports"]] : []) +
		($object.spec.?type.orValue("") == "LoadBalancer" && $object.spec.?externalTrafficPolicy.orValue("") == "Local" ?
			[["a healthCheckNodePort, which a LoadBalancer with externalTrafficPolicy: Local opens"]] : []) +
		$object.spec.?ports.orValue([]).filter(port, has(port.nodePort)).map(port, ["the node port " + string(port.nodePort)])`
	// A pod on the host's network can listen on any of its ports. Kubernetes 1.30 cannot flatten a list of lists, so the
	// containers' ports are joined and split again.
	hostPortUses = `($pod.?hostNetwork.orValue(false) ? [["the host's network"]] : []) +
		` + containers + `.map(c, c.?ports.orValue([]).filter(port, has(port.hostPort)).map(port, string(port.hostPort)).join(" ")).
			join(" ").split(" ").filter(port, port != "").map(port, ["the host port " + port])`
)
