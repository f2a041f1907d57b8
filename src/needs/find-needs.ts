import type { Facts, Note } from '../model/need.ts';
import type { KubeObject } from '../model/object.ts';
import type { Problem } from '../model/problem.ts';
import { Inquiry, type Setting } from './builder/needs-builder.ts';
import { admissionGuards } from './kubernetes/admission.ts';
import { commandNeeds } from './kubernetes/kubectl-needs.ts';
import { kindNeeds, namespaceNeeds } from './kubernetes/namespaces-and-crds.ts';
import { operatorNeeds, Operators } from './kubernetes/operators.ts';
import { podNeeds } from './kubernetes/pods.ts';
import { Rbac } from './kubernetes/rbac.ts';
import { aggregationNeeds, plainReferences } from './kubernetes/references.ts';
import { Backends } from './kubernetes/service-backends.ts';
import { volumeNeeds } from './kubernetes/volumes.ts';
import type { Rule } from './rules/rule.ts';
import { statedNeeds } from './stated/stated-needs.ts';
import { addWorkingNeeds } from './transitive-needs.ts';

export interface Knowledge extends Facts {
  readonly problems: readonly Problem[];
  readonly assumed: readonly Note[];
  readonly idleClaims: ReadonlyMap<KubeObject, readonly KubeObject[]>;
  readonly rulesAbout: ReadonlyMap<KubeObject, readonly Rule[]>;
  /** The user's rules that had no effect, each with the selector that matched nothing. */
  readonly idleRules: readonly { readonly rule: Rule; readonly selector: 'match' | 'needs' }[];
}

/** Finds everything that the objects need of each other, whoever deploys them. */
export function findNeeds(objects: readonly KubeObject[], setting: Setting): Knowledge {
  const builder = new Inquiry(objects, setting);
  const rbac = new Rbac(builder.catalog);
  const backends = new Backends(builder.catalog);
  const operators = new Operators(builder, rbac);

  const answered = statedNeeds(builder);
  addWorkingNeeds(builder, operators, [...builder.needs]);
  namespaceNeeds(builder);
  kindNeeds(builder, backends);
  volumeNeeds(builder, podNeeds(builder, rbac));
  commandNeeds(builder);
  operatorNeeds(builder, operators);
  admissionGuards(builder, backends);
  aggregationNeeds(builder, backends);
  plainReferences(builder);

  const { needs, guards, containments, effects, problems, idleClaims, rulesAbout } = builder;
  const matched = new Set([...rulesAbout.values()].flat());
  const idleRules = setting.rules
    .filter((rule) => !rule.source && (!matched.has(rule) || (rule.needs && !answered.has(rule))))
    .map((rule) => ({ rule, selector: matched.has(rule) ? ('needs' as const) : ('match' as const) }));
  const assumed = [...builder.assumed.values()];
  return { needs, guards, containments, effects, problems, assumed, idleClaims, rulesAbout, idleRules };
}
