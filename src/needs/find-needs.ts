import type { Reason } from '../model/graph.ts';
import type { Json } from '../model/json.ts';
import type { Facts, Note } from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';
import type { Problem } from '../model/problem.ts';
import { findAbsences, type Absence } from './absences.ts';
import { NeedsBuilder, type NeedsOptions } from './builder/needs-builder.ts';
import { reboundVolumes } from './contention/claims.ts';
import { exclusiveNames } from './contention/exclusive-names.ts';
import { podContentions } from './contention/pods.ts';
import { quotaContentions } from './contention/quotas.ts';
import { admissionGuards } from './kubernetes/admission.ts';
import { topologyNeeds } from './kubernetes/clique-topology.ts';
import { provideCreatedObjects } from './kubernetes/created-by-jobs.ts';
import { keyNeeds } from './kubernetes/keys.ts';
import { kubectlNeeds } from './kubernetes/kubectl-needs.ts';
import { migrationNeeds } from './kubernetes/migrations.ts';
import { kindNeeds, namespaceNeeds } from './kubernetes/namespaces-and-crds.ts';
import { operatorNeeds } from './kubernetes/operator-needs.ts';
import { Operators } from './kubernetes/operators.ts';
import { podNeeds } from './kubernetes/pods.ts';
import { Rbac } from './kubernetes/rbac.ts';
import { aggregationNeeds, plainReferences } from './kubernetes/references.ts';
import { RightChanges } from './kubernetes/right-changes.ts';
import { routedPortNeeds } from './kubernetes/routed-ports.ts';
import { ServiceBackends } from './kubernetes/service-backends.ts';
import { sharedDeviceNeeds } from './kubernetes/shared-devices.ts';
import { volumeNeeds } from './kubernetes/volumes.ts';
import { networkNeeds } from './network/service-needs.ts';
import type { Rule } from './rules/rule.ts';
import { addTransitiveNeeds, statedNeeds } from './stated/stated-needs.ts';

export interface Needs extends Facts {
  readonly problems: readonly Problem[];
  readonly assumed: readonly Note[];
  /** With a snapshot: what neither the input nor the cluster has. */
  readonly absences: readonly Absence[];
  /** With a snapshot: the objects on the cluster that are in no manifest, and that a need, a guard or a contention names. */
  readonly bystanders?: readonly KubeObject[];
  readonly idleClaims: ReadonlyMap<KubeObject, readonly KubeObject[]>;
  readonly neverReady: ReadonlyMap<KubeObject, Reason>;
  readonly rulesAbout: ReadonlyMap<KubeObject, readonly Rule[]>;
  /** Under `--follow`, the entry of Flux's `healthCheckExprs` that judges an object. */
  readonly healthChecks?: ReadonlyMap<KubeObject, Json | undefined>;
  /** The user's rules that had no effect, each with the selector that matched nothing. */
  readonly unusedRules: readonly { readonly rule: Rule; readonly selector: 'match' | 'needs' }[];
}

/** Finds everything that the objects need of each other, whoever deploys them. */
export function findNeeds(objects: readonly KubeObject[], options: NeedsOptions): Needs {
  const builder = new NeedsBuilder(objects, options);
  const rbac = new Rbac(builder.index);
  const backends = new ServiceBackends(builder);
  const rightChanges = new RightChanges(builder, rbac);
  const operators = new Operators(builder.index, rbac);

  provideCreatedObjects(builder);
  const answered = statedNeeds(builder);
  addTransitiveNeeds(builder, operators, [...builder.needs]);
  namespaceNeeds(builder);
  kindNeeds(builder, backends);
  volumeNeeds(builder, podNeeds(builder, rbac, rightChanges));
  sharedDeviceNeeds(builder);
  keyNeeds(builder, rbac);
  kubectlNeeds(builder, backends);
  migrationNeeds(builder);
  networkNeeds(builder, backends);
  operatorNeeds(builder, operators, rightChanges);
  admissionGuards(builder, backends);
  aggregationNeeds(builder, backends);
  plainReferences(builder);
  topologyNeeds(builder);
  exclusiveNames(builder);
  podContentions(builder);
  reboundVolumes(builder);
  quotaContentions(builder);
  routedPortNeeds(builder);

  const { needs, guards, contentions, containments, effects, problems, idleClaims, neverReady, rulesAbout } = builder;
  const matched = new Set([...rulesAbout.values()].flat());
  const unusedRules = options.rules
    // What was read from a cluster describes all of it, and an input is only a part.
    .filter((rule) => !rule.learned || (rule.needs && rule.match.name !== undefined))
    .filter((rule) => !rule.source && (!matched.has(rule) || (rule.needs && !answered.has(rule))))
    .map((rule) => ({ rule, selector: matched.has(rule) ? ('needs' as const) : ('match' as const) }));
  const assumed = [...builder.assumed.values()];
  const absences = findAbsences(builder, rbac);
  return {
    absences,
    needs,
    guards,
    contentions,
    containments,
    effects,
    problems,
    assumed,
    idleClaims,
    neverReady,
    rulesAbout,
    unusedRules,
  };
}
