import type { Code } from '../model/finding-codes.ts';

interface CodeExplanation {
  readonly cause: readonly string[];
  readonly cures: readonly string[];
}

export const EXPLANATIONS: Readonly<Record<Code, CodeExplanation>> = {
  'wait-cycle': {
    cause: [
      'The deployer does not go on until an object is ready. That object cannot become ready without another, which the deployer would apply only afterwards. Neither side times out usefully, and no retry helps.',
      'A typical case is a PreSync or pre-install Job that runs under a ServiceAccount which is an ordinary object of the same application: hooks come first, whatever the wave or weight of the account. It often passes on a cluster that has the account from an earlier release, and hangs on a fresh one.',
    ],
    cures: [
      'Give what is needed the same wave, group or hook stage as what needs it, or an earlier one.',
      'Run the hook later: as a Sync hook in Argo CD, or post-install in Helm.',
      'If the two objects need each other, no order works. Make one reference optional.',
    ],
  },
  'order-cycle': {
    cause: [
      "Orders that the manifests state wait for each other: Flux's dependsOn, kapp's change rules, or a depends-on annotation. Flux reports each member as waiting for the next, for ever, and kapp refuses the whole change.",
      'A parent can be part of the loop: a Kustomization with wait: true is not Ready until the Kustomizations in it are, so none of those may depend on it.',
    ],
    cures: ['Drop one of the stated orders.', 'Move what both sides need into a third stack that both depend on.'],
  },
  'wave-conflict': {
    cause: [
      'Argo CD installs from the lowest wave up and deletes from the highest wave down, so one number sets both orders. That works as long as what comes up first may go last.',
      'Sometimes it may not. A is not ready until B exists, so B cannot be in a later wave than A. Yet the finalizer or the delete hook of B uses something of A, so B must be gone before A is deleted, which takes a later wave. In one wave the teardown races, and in two the install deadlocks. Tideway says so when it has tried each place for the two, and each failed a phase.',
    ],
    cures: [
      'Keep the shared object: with Delete=false in argocd.argoproj.io/sync-options it outlives its Application.',
      'Use a delete hook: a PreDelete hook (Argo CD 3.3 and later) can remove the dependent objects while everything else still exists.',
      'Move the shared object to an earlier stack: an Application in a lower wave than both is installed first and deleted last.',
      'Deploy with `tideway apply` and `tideway delete`, which order each direction on its own.',
    ],
  },
  'never-applied': {
    cause: [
      'An object needs another that is in the manifests, but not on the cluster at that time. Usually it is a hook: one of another stage, or one that its delete policy removed after it had run.',
      'A PostDelete Job whose ServiceAccount is a PreSync hook with HookSucceeded is such a case. The account is deleted after each sync, so the Job never gets a pod.',
    ],
    cures: ['Make what is needed a hook of the same stage too.', 'Drop the delete policy that removes it.'],
  },
  'never-deleted': {
    cause: [
      'A deletion waits until another object is gone, and nothing deletes that one. A claim stays while a pod uses it, even a finished pod of a hook that was left behind. A hook may also wait for the deletion of something that is kept.',
    ],
    cures: [
      'Have the other object deleted: give a hook a delete policy, or a Job a ttlSecondsAfterFinished.',
      'Keep the object that waits, too.',
    ],
  },
  'never-ready': {
    cause: [
      'The deployer waits for an object that will not become ready by itself: a claim that binds for its first consumer when only a CronJob mounts it, or under Argo CD a suspended Job or a paused Deployment.',
    ],
    cures: [
      'Give the claim a storage class that binds at once.',
      'Put the object in the last wave, or have the deployer not wait for it.',
    ],
  },
  'deleted-too-early': {
    cause: [
      'Something is deleted while another object still needs it. Usually that is a delete hook, whose namespace, account, RBAC or Secret goes with the ordinary objects, or with another Application of the same wave.',
      'It is a deadlock if that always happens first, and a race if it only can.',
    ],
    cures: [
      'Make what the hook uses a hook of the same stage.',
      'Move it to a stack that is deleted later, or mark it to be kept.',
      'Run the hook before the deletion instead of after it.',
    ],
  },
  'finalizer-stranded': {
    cause: [
      'An object with a finalizer stays until its operator has cleaned up. If the operator, its account, its RBAC or its credentials go first, the object stays in Terminating, and so does its namespace.',
      "Helm deletes custom kinds after workloads, Argo CD deletes a wave at once, and Flux's dependsOn orders only the install.",
    ],
    cures: [
      'Have the object deleted in an earlier step than its operator: a higher wave, a lower deletion group, or a change rule.',
      'Delete it from a pre-delete hook, while the operator still runs.',
      'Keep the operator, or install it in a stack of its own.',
    ],
  },
  'unknown-kind': {
    cause: [
      'Argo CD, Helm, Flux and kapp look up every kind before they apply anything. If a kind is installed by something in the same batch, such as an OLM Subscription, a HelmRelease or a templated CRD, the look-up fails, the installer is never applied, and each retry fails in the same way.',
    ],
    cures: [
      'Argo CD: add SkipDryRunOnMissingResource=true to the sync options of the custom resource.',
      "Helm: move the CRD to the chart's crds/ folder, or make the custom resource a post-install hook.",
      'Flux: move the custom resource to a second Kustomization that depends on the first.',
    ],
  },
  'traffic-denied': {
    cause: [
      'Once a NetworkPolicy selects a pod, the pod may make or accept only the connections that some policy allows. A hook or an init container that waits for a Service, for DNS or for the API server then waits for ever, if the policy that allows this comes only after it. Where no policy of the input allows the connection, the cluster may have one, so that is advice.',
    ],
    cures: [
      'Apply the allowing policy with the denying one or before it: in the same sync wave, or as an earlier hook.',
      'Give the pods of a hook the labels that the allowing policy selects, and allow DNS on port 53.',
    ],
  },
  'webhook-unavailable': {
    cause: [
      'A webhook with failurePolicy: Fail, the default, refuses every request that it matches while its backend does not answer. On install it may refuse what its own backend needs, or a write that the deployer does not retry. On teardown it may outlive its backend, and refuse the deletes that are left.',
    ],
    cures: [
      'Register the webhook after its backend is ready, and delete it first.',
      "Leave the backend's own namespace out with a namespaceSelector.",
      'Send the objects that it checks later, for instance as post-install hooks.',
    ],
  },
  'apiservice-unavailable': {
    cause: [
      'The namespace controller lists every API before it finishes a namespace. While an APIService is registered whose backend is gone, that listing fails, and no namespace finishes terminating.',
    ],
    cures: ['Make the APIService an ordinary object, so that it is deleted.', 'Delete it from a pre-delete hook.'],
  },
  'early-write': {
    cause: [
      'A write can reach the API server before its namespace, its kind or something else that it needs is there. The deployer gives up at the first refusal, as Helm, kapp and an Argo CD Application with no retries do, so the result depends on timing.',
      'A pod can also be created before the webhook that should inject its sidecar. It is not refused, so nothing tries again.',
    ],
    cures: ['Put what is needed in an earlier step.', 'Argo CD: give the Application a syncPolicy.retry.'],
  },
  'needs-retry': {
    cause: [
      'A write can be sent before the cluster would accept it. The deployer tries again, so the phase finishes if what is needed arrives in time. An automated Argo CD sync retries five times by default, over some two and a half minutes; with kubectl, the retry is a second run. This is advice, and fails no check.',
    ],
    cures: ['Put what is needed in an earlier step that the deployer waits for.', 'Raise the limit on retries.'],
  },
  'retry-blocked': {
    cause: [
      'From version 3.4, Argo CD declares a wave failed only when the objects that it waits for have settled. If a write is refused for a moment, and an object of the same wave cannot become Healthy without it, the sync hangs and is never retried. It takes unlucky timing, so this is advice.',
    ],
    cures: [
      'Put the object that may be refused in an earlier wave than what needs it.',
      'Set controller.sync.timeout.seconds, so that the sync at least ends.',
    ],
  },
  'left-unready': {
    cause: [
      'A workload can be left without running pods, for instance behind a webhook on pods whose backend it is itself. The deployer does not notice, since it does not wait for it: kubectl waits for nothing, nor does Helm without --wait, nor Argo CD in the last wave of a sync. The phase finishes, so this is advice.',
    ],
    cures: ['Break the loop as for wait-cycle or webhook-unavailable.'],
  },
  'possible-finalizer': {
    cause: [
      'An operator can be deleted before a custom resource of its own. Nothing in the input or the rules says whether it puts a finalizer on that kind. If it does, this is finalizer-stranded; if not, it is harmless. This is advice, and fails no check.',
    ],
    cures: ['Look at a live object, and write a rule with `finalizer: NAME` or `finalizer: false`.'],
  },
  'order-yielded': {
    cause: [
      "Tideway's own teardown mirrors the waves and groups of the install. Where that would delete something that another object still needs, the need wins. The teardown finishes, in another order than the numbers suggest.",
    ],
    cures: ['Nothing has to change. To silence it, renumber so that the mirrored order agrees with the need.'],
  },
  'data-loss': {
    cause: [
      'Both revisions declare a Namespace, a claim or a CRD, yet the update deletes it, and with it everything in the namespace, the data on the volume or every object of the kind. It may be made again at once, so that the update looks fine. This is the worst finding that Tideway makes, since no retry or rollback brings the contents back.',
      'It happens when the object moves to another Application, Kustomization or release, when its owner is renamed or moves, when it becomes a hook, and when a CRD goes from the templates to crds/. Argo CD and Flux spare an object that its new owner has already applied, so there it is a race. Helm deletes it in any case.',
    ],
    cures: [
      "Move it in two changes. First deploy the former owner's keep annotation on it, and only then move it. The annotation counts on the cluster, so adding it in the same change is not enough.",
      'Between Kustomizations, first have the former owner depend on the new one.',
      'Do not make a hook of an object that holds data.',
    ],
  },
  'lost-in-move': {
    cause: [
      'An object moves to a Helm release, and its former owner deletes it without looking at who has written it since. If that comes after the new owner has applied it, it stays missing, since Helm applies nothing again before its next upgrade.',
    ],
    cures: [
      "First deploy the former owner's keep annotation on it, and move it in a later change.",
      'Have the new HelmRelease depend on the former one, or turn on its driftDetection.',
    ],
  },
  'ownership-conflict': {
    cause: [
      'Helm refuses an ordinary object that is new to the release, exists already, and lacks the label app.kubernetes.io/managed-by: Helm and the annotations meta.helm.sh/release-name and meta.helm.sh/release-namespace. Its error says "invalid ownership metadata". Hooks and crds/ never get them, so the upgrade fails that makes one of those an ordinary object.',
      'A HelmRelease takes such an object over, unless it has disableTakeOwnership. So does an Application, unless it has FailOnSharedResource=true.',
    ],
    cures: [
      'Upgrade once with --take-ownership.',
      'Put the label and the annotations on the object on the cluster before the upgrade.',
      'Give the ordinary object a new name.',
    ],
  },
  'hook-exists': {
    cause: [
      'A hook whose delete policy leaves out before-hook-creation meets an object of its name: its own last run, or an ordinary object of the earlier revision. Helm 3 fails with "already exists", and does so for a CRD under any policy. Helm 4 applies the hook over the object, which fails if an immutable field has changed, such as the template of a Job.',
    ],
    cures: [
      'Add before-hook-creation to helm.sh/hook-delete-policy, unless the object holds data.',
      'Give the hook a new name.',
    ],
  },
  'pruned-while-needed': {
    cause: [
      'The new revision no longer has an object, so the deployer prunes it, yet an object that stays still refers to it. Running pods carry on, so the update may look fine. The harm shows when a pod next starts or an operator next reconciles.',
    ],
    cures: [
      'Keep the object, or remove the reference in the same change.',
      'If something else now provides it, mark it so that it is not pruned.',
    ],
  },
  'dropped-while-needed': {
    cause: [
      'An object stays, but its new revision lacks something that is still in use: a key of a Secret or a ConfigMap, a rule of a role, a subject of a binding, a port of a Service or a version of a CRD. What uses it fails once the object is written, or, if it got there first, when it next starts.',
    ],
    cures: [
      'Keep it for one more revision, and drop it when nothing uses it.',
      'If it was renamed, change what uses it in the same revision.',
    ],
  },
  'missing-content': {
    cause: [
      "An object needs something inside another, such as a version of a CRD or a key of a Secret, and the one on the cluster does not get it. Either no manifest has it, or the deployer leaves the old object as it is, as Helm does with a chart's crds/ folder.",
    ],
    cures: [
      'Apply the CRD before the upgrade, or from a chart of its own. On a HelmRelease, set spec.upgrade.crds: CreateReplace.',
      'Add the key to the manifest, or correct its name.',
    ],
  },
  'stored-version-removed': {
    cause: [
      "A CRD's status.storedVersions lists each version that was ever its storage version, and the API server refuses an update that removes one of those from spec.versions. That is certain for the storage version of the earlier revision. For any other it depends on the cluster's history, so the finding is advice.",
    ],
    cures: [
      'Make the new version the storage version, and keep the old one. Then rewrite every object, take the old version out of status.storedVersions, and remove it in a later update.',
      'Do not delete the CRD to get past the error: that deletes every object of its kind.',
    ],
  },
  'not-on-cluster': {
    cause: [
      'The input names a Secret, a key, a class or another object that it does not bring, or has a kind that it does not define. The snapshot shows that the cluster lacks it too.',
      'It is advice if something in the input may make it, such as a Job with the right to, or if a source was not read. What the snapshot could not see is never reported.',
    ],
    cures: [
      'Correct the name, or add what is missing to the input or to the cluster.',
      'If it has been made since the snapshot, take a new one. If an operator makes it, say so with `provides` in a rule.',
    ],
  },
  'missing-dependency': {
    cause: [
      'Flux does not start a Kustomization or a HelmRelease until each object in its dependsOn is Ready, and waits for ever for one that does not exist. An entry with no namespace means the namespace of the object that has it.',
      'It fails a review if the change took the object away, or brought in a name that nothing in the repository has. Otherwise it is advice, since a cluster may have objects that are in no file.',
    ],
    cures: [
      'Correct the name or the namespace, or drop the entry.',
      'If something else makes the object, accept the finding.',
    ],
  },
  'missing-source': {
    cause: [
      'A Kustomization or a HelmRelease takes its files from the object that its sourceRef or chartRef names, by kind, namespace and name. Without that object, Flux applies nothing.',
      'It fails a review if the change took the source away, or brought in a name that nothing in the repository has. Otherwise it is advice.',
    ],
    cures: [
      'Correct the reference, or add the source to a kustomization that Flux applies.',
      'If something else makes the source, accept the finding.',
    ],
  },
  'missing-template': {
    cause: [
      "An entry of resourceSharing names one of the set's resourceClaimTemplates, or else a ResourceClaimTemplate. Without it the claim cannot be made, and neither can the pods that share it.",
      'It is advice, since the cluster may have the template. With a snapshot that is known, and a missing one is not-on-cluster.',
    ],
    cures: ['Correct the name, or add the template.', 'If something else makes the template, accept the finding.'],
  },
  'missing-path': {
    cause: [
      'The path of a source, a values file, or a resource, component or patch of a kustomization is not in the repository. The deployer then applies nothing of that source, and what is running stays as it is. Often a file was moved, or was never added to git.',
      'It fails a review if the change brought it in. Otherwise it is advice, since a pipeline may make the file.',
    ],
    cures: ['Correct the path, or add the file.', 'If a pipeline makes the file, run that step before the check.'],
  },
  'build-failed': {
    cause: [
      'Helm or Kustomize refuses the files of a source, so the deployer applies nothing of it. Nothing in it is checked until it builds.',
      'It fails a review if the change brought it in. It is advice if Tideway lacked something that the deployer has, such as encrypted values or the APIs of a cluster.',
    ],
    cures: ['Mend what the error names. `helm template` or `kustomize build` prints all of it.'],
  },
  'clique-cycle': {
    cause: [
      'A clique starts when minAvailable pods of each clique in its startsAfter are Ready. On a loop, none ever is. Grove refuses such a set, and Tideway reports it as Invalid and makes no pods.',
    ],
    cures: ['Drop one entry of startsAfter. Cliques that need each other have to start together, and retry.'],
  },
  'unknown-clique': {
    cause: [
      "startsAfter and cliqueNames take the names of cliques in the same set's template: not a role, a scaling group, or the full name of a PodClique. The set is refused when it is applied.",
    ],
    cures: ['Correct the name. To wait for a scaling group, name the cliques in it.'],
  },
  'unreachable-quorum': {
    cause: [
      'minAvailable is how many pods of a clique, or replicas of a group, must be there before its gang is placed and its dependents start. With fewer replicas than that, or an autoscaler that may leave fewer, it never counts as available. The set is refused when it is applied.',
    ],
    cures: ['Lower minAvailable, or raise replicas and minReplicas to it.'],
  },
  'unknown-topology': {
    cause: [
      "The constraints of a PodCliqueSet name domains, such as rack, and one ClusterTopologyBinding binds those to node labels. A constraint has a topologyName of its own, or inherits its group's or its set's. Grove refuses a set whose binding or level is missing, and Tideway makes no pods for it.",
    ],
    cures: ['Correct topologyName or the domain, or add the level to the binding.'],
  },
  'constraint-too-wide': {
    cause: [
      "A ClusterTopologyBinding lists its levels from the broadest to the narrowest. A group's domain may not come before its set's, nor a clique's before its group's or its set's. Required domains are compared with each other, and so are preferred ones. Grove refuses such a set, and Tideway makes no pods for it.",
    ],
    cures: ["Narrow the constraint or drop it, or widen the parent's."],
  },
  'no-domain-fits': {
    cause: [
      'A required constraint puts minAvailable pods of each clique into one domain. By the labels and allocatable resources of the nodes in the snapshot, no domain has room for them, even if it ran nothing else. The gang stays pending.',
    ],
    cures: ['Require a wider domain, or only prefer this one.', 'Lower the requests or minAvailable, or add nodes.'],
  },
  'rollout-blocked': {
    cause: [
      'A rolling update stops an old pod only when enough new ones are ready. maxUnavailable is rounded down, so its default of 25% stops none of up to three replicas. If the new pod needs what an old one has, each waits for the other: a ReadWriteOnce or ReadWriteOncePod volume, a host port, a node that anti-affinity allows, or room under a quota. The old pods go on serving.',
      'It is a deadlock if the manifests decide it, and a race if it depends on the node that the new pod gets. Where one spare node is enough and most clusters have one, it is advice.',
    ],
    cures: [
      'Let old pods stop first: raise maxUnavailable, to 100% for a volume, or take maxSurge from a DaemonSet. Strategy Recreate serves too, but under server-side apply the switch to it is refused until rollingUpdate is removed from the live object.',
      'Or make room: a ReadWriteMany volume, a spare node, matchLabelKeys: [pod-template-hash] in the anti-affinity, or a higher quota.',
    ],
  },
  'already-taken': {
    cause: [
      'A renamed object is a new one beside the old. Helm, Flux and Argo CD with PruneLast create it before they prune, so it is refused, or its pods do not start, while the old one has the node port, the cluster IP, the Ingress host or the volume. The same holds for a hook beside the pod that it shares a volume with.',
      'A PersistentVolume binds to no second claim, even after the first is gone.',
    ],
    cures: [
      'Keep the old name. Or free the thing in one update, and take it in the next.',
      "Tideway's own order prunes the old object just before it writes the new one, unless that would delete data.",
    ],
  },
  'over-quota': {
    cause: [
      'The objects of the input need more than their ResourceQuota allows, at the end or on the way: a renamed object counts twice until the prune, and a hook runs beside the old pods. LimitRange defaults count. What is outside the input does not, so the real need may be higher.',
    ],
    cures: ['Raise the quota, in an update of its own if a hook or a dry run needs the room. Or use less.'],
  },
  'immutable-field': {
    cause: [
      'The API server refuses an update of certain fields, such as the selector of a Deployment, the pod template of a Job or the roleRef of a binding. A fresh install passes, and the update fails each time that it is tried.',
    ],
    cures: [
      'Undo the change, or give the object a new name.',
      'Have the deployer delete the object and make it again. For a claim, that loses the data.',
    ],
  },
};
