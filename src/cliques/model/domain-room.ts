// Whether a topology domain has room for a scope. Each count is an upper bound, so "no room" is certain, and "room" is not.
import { requestsOf, suits, type Amounts, type NodeRoom } from '../../kube/nodes.ts';
import { amountText } from '../../kube/quota.ts';
import { distinctBy, groupBy } from '../../model/collections.ts';
import { valueAt, type JsonObject } from '../../model/json.ts';
import { isRequired, scopesIn, type PackScope, type RequiredScope } from './pack-scopes.ts';
import type { Clique } from './replica.ts';

/** Groups the nodes that have a label by its value. */
export function domainsBy(key: string, nodes: readonly NodeRoom[]): Map<string, NodeRoom[]> {
  const labelled = nodes.filter(({ labels }) => Object.hasOwn(labels, key));
  return groupBy(labelled, ({ labels }) => labels[key]!);
}

/** Returns the most copies of a scope that these nodes can hold, each with `minAvailable` pods of its cliques. */
export function copiesOn(scope: PackScope, nodes: readonly NodeRoom[]): number {
  const usable = usableBy(scope, nodes);
  if (scope.children.length === 0) {
    const { podSpec, minAvailable } = scope.cliques[0]!.template;
    return Math.floor(sum(usable, ({ room }) => timesIn(room, requestsOf(podSpec))) / minAvailable);
  }
  const byChildren = [...groupBy(scope.children, ({ template }) => template).values()].map((alike) => {
    const child = alike[0]!;
    const domains = child.required ? [...domainsBy(child.required.key, usable).values()] : [usable];
    return Math.floor(sum(domains, (domain) => copiesOn(child, domain)) / alike.length);
  });
  return Math.min(timesIn(total(usable.map(({ room }) => room)), demandOf(scope)), ...byChildren);
}

interface Shortage {
  readonly scope: RequiredScope;
  /** Such as `no rack can hold replica 0 of group x: it needs 16 cpu, and the largest has 8`. */
  readonly message: string;
}

/** Finds the innermost scope of a gang that no domain of its required level can hold, even with no other pods. */
export function shortageIn(gang: PackScope, nodes: readonly NodeRoom[]): Shortage | undefined {
  const kinds = distinctBy(scopesIn(gang).filter(isRequired), ({ template }) => template);
  for (const scope of kinds.reverse()) {
    const domains = [...domainsBy(scope.required.key, nodes).values()];
    if (domains.some((domain) => copiesOn(scope, domain) >= 1)) continue;
    return { scope, message: `no ${scope.required.domain} can hold ${scope.title}: ${lackOf(scope, domains)}` };
  }
  return undefined;
}

function lackOf(scope: RequiredScope, domains: readonly NodeRoom[][]): string {
  const { domain, key } = scope.required;
  if (domains.length === 0) return `no node has the label ${key}`;
  const homeless = scope.cliques.find((clique) => !domains.flat().some((node) => suits(node, specOf(clique))));
  if (homeless) return `no node with the label ${key} suits the selectors and tolerations of ${homeless.shortName}`;
  const rooms = domains.map((nodes) => total(usableBy(scope, nodes).map(({ room }) => room)));
  for (const [resource, needed] of demandOf(scope)) {
    const most = rooms.reduce((largest, room) => Math.max(largest, room.get(resource) ?? 0), 0);
    const [wanted, had] = [needed, most].map((amount) => amountText(amount, resource));
    if (most < needed) return `it needs ${wanted} ${resource}, and the largest ${domain} has ${had}`;
  }
  const pods = sum(scope.cliques, ({ template }) => template.minAvailable);
  return `its ${pods === 1 ? 'pod does' : `${pods} pods do`} not fit the nodes of any one ${domain}`;
}

function usableBy({ cliques }: PackScope, nodes: readonly NodeRoom[]): NodeRoom[] {
  const specs = distinctBy(cliques, ({ template }) => template).map(specOf);
  return nodes.filter((node) => specs.some((spec) => suits(node, spec)));
}

/** A pod has the tolerations that admission added too. */
function specOf({ template: { podSpec }, pods: [pod] }: Clique): JsonObject {
  return pod ? { ...podSpec, tolerations: valueAt(pod.object, 'spec', 'tolerations') } : podSpec;
}

function demandOf({ cliques }: PackScope): Amounts {
  return total(cliques.map(({ template }) => times(requestsOf(template.podSpec), template.minAvailable)));
}

/** Returns a node with less room, by what these pods take. */
export function besides(node: NodeRoom, podSpecs: readonly JsonObject[]): NodeRoom {
  return { ...node, room: total([node.room, times(total(podSpecs.map(requestsOf)), -1)]) };
}

function timesIn(room: Amounts, demand: Amounts): number {
  const fits = [...demand].map(([resource, amount]) => Math.floor((room.get(resource) ?? 0) / amount));
  return Math.max(0, Math.min(...fits));
}

function times(amounts: Amounts, factor: number): Amounts {
  return new Map([...amounts].map(([resource, amount]) => [resource, amount * factor]));
}

function total(parts: readonly Amounts[]): Amounts {
  const sums = new Map<string, number>();
  for (const part of parts)
    for (const [resource, amount] of part) sums.set(resource, (sums.get(resource) ?? 0) + amount);
  return sums;
}

function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((so, item) => so + amountOf(item), 0);
}
