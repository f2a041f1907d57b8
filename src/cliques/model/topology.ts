// The topology constraints of a PodCliqueSet, and the ClusterTopologyBinding that binds their domains to node labels.
import { HOSTNAME } from '../../kube/scheduling.ts';
import { cached, distinct } from '../../model/collections.ts';
import { listAt, textAt, valueAt, type Json, type JsonObject, type Path } from '../../model/json.ts';
import { listed } from '../../model/phrases.ts';
import { didYouMean } from '../../model/spelling.ts';
import type { CliqueFault } from './fault.ts';
import { TEMPLATE_PATH, templateOf, type Scalable } from './template.ts';

export const BINDING = 'ClusterTopologyBinding';
const PACK_MODES = ['required', 'preferred'] as const;

export type Pack<T> = { readonly [Mode in (typeof PACK_MODES)[number]]?: T };

export interface Level {
  readonly domain: string;
  /** A node label. */
  readonly key: string;
}

interface Constraint extends Pack<string> {
  /** Such as `the set` or `group x`. */
  readonly owner: string;
  readonly path: Path;
  readonly topologyName?: string;
  /** The constraints of its group and its set. */
  readonly parents: readonly Constraint[];
}

export interface Topology {
  readonly name: string | undefined;
  readonly binding: JsonObject | undefined;
  /** Broadest first. */
  readonly levels: readonly Level[];
  /** By clique or group. That of the set is under `undefined`. */
  readonly constraints: ReadonlyMap<Scalable | undefined, Constraint>;
}

/** Returns nothing for a set without constraints. */
export function topologyOf(set: JsonObject, find?: (name: string) => JsonObject | undefined): Topology | undefined {
  const constraints = cached(constraintsBySet, set, () => readConstraints(set));
  if (constraints.size === 0) return undefined;
  const name = namingConstraint({ constraints })?.topologyName;
  const binding = name === undefined ? undefined : find?.(name);
  return { name, binding, levels: levelsOf(binding), constraints };
}

export function namingConstraint({ constraints }: Pick<Topology, 'constraints'>): Constraint | undefined {
  return [...constraints.values()].find(({ topologyName }) => topologyName);
}

export function levelsOf(binding: Json | undefined): Level[] {
  return listAt(binding, 'spec', 'levels').map((level) => ({
    domain: textAt(level, 'domain') ?? '',
    key: textAt(level, 'key') ?? '',
  }));
}

/** Returns the levels of a clique's, a group's or the set's constraint. One that the binding has lost is left out. */
export function packOf({ constraints, levels }: Topology, subject?: Scalable): Pack<Level> {
  const { required, preferred } = constraints.get(subject) ?? {};
  const levelOf = (domain?: string): Level | undefined => levels.find((level) => level.domain === domain);
  return { required: levelOf(required), preferred: levelOf(preferred) };
}

const constraintsBySet = new WeakMap<JsonObject, Topology['constraints']>();

function readConstraints(set: JsonObject): Topology['constraints'] {
  const constraints = new Map<Scalable | undefined, Constraint>();
  const add = (subject: Scalable | undefined, owner: string, above: (Scalable | undefined)[]): void => {
    const path = [...(subject?.path ?? TEMPLATE_PATH), 'topologyConstraint'];
    const value = valueAt(set, ...path);
    if (value == null) return;
    constraints.set(subject, {
      owner,
      path,
      parents: distinct(above).flatMap((parent) => constraints.get(parent) ?? []),
      topologyName: textAt(value, 'topologyName') || undefined,
      required: textAt(value, 'pack', 'required') || textAt(value, 'packDomain') || undefined,
      preferred: textAt(value, 'pack', 'preferred') || undefined,
    });
  };
  const { groups, cliques } = templateOf(set);
  add(undefined, 'the set', []);
  for (const group of groups) add(group, `group ${group.name}`, [undefined]);
  for (const clique of cliques) add(clique, `clique ${clique.name}`, [clique.group, undefined]);
  return constraints;
}

/** Lists what is wrong with a set's constraints under any binding. */
export function* constraintFaults(set: JsonObject): Iterable<CliqueFault> {
  const { scheduler } = templateOf(set);
  for (const { path, owner, required, preferred, parents } of topologyOf(set)?.constraints.values() ?? []) {
    if (!required && !preferred) yield { path, message: 'a topologyConstraint needs pack.required or pack.preferred' };
    if (textAt(set, ...path, 'packDomain') && textAt(set, ...path, 'pack', 'required'))
      yield { path: [...path, 'packDomain'], message: 'packDomain is the old name of pack.required, so give only one' };
    if (scheduler === 'lpx-scheduler') yield { path, message: 'lpx-scheduler takes no topologyConstraint' };
    const group = parents.find((parent) => parent.path.length === path.length);
    if (scheduler === 'volcano' && group)
      yield { path, message: `Volcano's subgroups do not nest, so it cannot pack both ${group.owner} and ${owner}` };
  }
}

export function* bindingFaults(binding: JsonObject): Iterable<CliqueFault> {
  const levels = levelsOf(binding);
  if (levels.length === 0) yield { path: ['spec', 'levels'], message: 'it needs at least one level' };
  for (const [index, level] of levels.entries()) {
    for (const field of ['domain', 'key'] as const) {
      const path = ['spec', 'levels', index, field];
      if (!level[field]) yield { path, message: `each level needs a ${field}` };
      else if (levels.findIndex((other) => other[field] === level[field]) < index)
        yield { path, message: `two levels have the ${field} ${level[field]}` };
    }
  }
}

export interface TopologyFault extends CliqueFault {
  readonly kind: 'no-name' | 'two-names' | 'no-level' | 'too-wide' | 'not-a-tier';
}

/** The order that Grove's documentation gives its domains. A binding may give another. */
const USUAL_DOMAINS = ['region', 'zone', 'datacenter', 'block', 'rack', 'host', 'numa'];

/** Validates a set against its binding, as Grove's webhook does. Without one, domains have their usual order. */
export function* topologyFaults(set: JsonObject, topology: Topology): Iterable<TopologyFault> {
  const { name, levels, constraints } = topology;
  const domains = levels.length > 0 ? levels.map(({ domain }) => domain) : USUAL_DOMAINS;
  const isVolcano = templateOf(set).scheduler === 'volcano';
  for (const [subject, constraint] of constraints) {
    const { owner, topologyName, parents } = constraint;
    const at = [...constraint.path, 'topologyName'];
    if (!topologyName && parents.length === 0)
      yield { kind: 'no-name', path: at, message: `${owner} has no topologyName, and inherits none` };
    if (topologyName && topologyName !== name)
      yield { kind: 'two-names', path: at, message: `a set has one topology, not ${name} and ${topologyName}` };
    for (const mode of PACK_MODES) {
      const domain = constraint[mode];
      if (!domain) continue;
      const isOld = mode === 'required' && valueAt(set, ...constraint.path, 'packDomain') !== undefined;
      const path = [...constraint.path, ...(isOld ? ['packDomain'] : ['pack', mode])];
      const [rank, verb] = [domains.indexOf(domain), mode === 'required' ? 'requires' : 'prefers'];
      const wish = `${owner} ${verb} one ${domain}`;
      const parent = rank >= 0 && parents.find((one) => domains.indexOf(one[mode] ?? '') > rank);
      if (rank < 0 && levels.length > 0) {
        const message = `${wish}, but ${BINDING} ${name} has only ${listed(domains)}${didYouMean(domain, domains)}`;
        yield { kind: 'no-level', path, message };
      } else if (parent) {
        yield {
          kind: 'too-wide',
          path,
          message: `${wish}, which is wider than the ${parent[mode]} of ${parent.owner}`,
        };
      } else if (isVolcano && mode === 'required' && packOf(topology, subject).required?.key === HOSTNAME) {
        yield { kind: 'not-a-tier', path, message: `${wish}, but Volcano's tiers begin above the node` };
      }
    }
  }
}
