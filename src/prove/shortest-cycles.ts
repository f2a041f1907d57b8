import type { EventId, Wait } from '../model/graph.ts';

/**
 * A breadth-first search from one end of a cycle. It reuses its arrays, because one component may need many searches.
 */
class Search {
  frontier: number[] = [];
  /** The number of edges that leave the frontier. */
  width = 0;
  readonly #edges: readonly (readonly Wait[])[];
  readonly #far: readonly Int32Array[];
  readonly #searchOf: Int32Array;
  readonly #reachedBy: Wait[] = [];
  readonly #from: Int32Array;
  #search = 0;

  constructor(edges: readonly (readonly Wait[])[], far: (wait: Wait) => number) {
    this.#edges = edges;
    this.#far = edges.map((waits) => Int32Array.from(waits, far));
    this.#searchOf = new Int32Array(edges.length);
    this.#from = new Int32Array(edges.length);
    this.#reachedBy.length = edges.length;
  }

  start(node: number): void {
    this.#searchOf[node] = ++this.#search;
    this.#from[node] = -1;
    this.frontier = [node];
    this.width = this.#far[node]!.length;
  }

  has(node: number): boolean {
    return this.#searchOf[node] === this.#search;
  }

  /** Advances by one edge, and returns the first node that the other search has also reached. */
  advance(other: Search): number | undefined {
    const nodes = this.frontier;
    [this.frontier, this.width] = [[], 0];
    for (const node of nodes) {
      const far = this.#far[node]!;
      for (let i = 0; i < far.length; i++) {
        const next = far[i]!;
        if (this.has(next)) continue;
        this.#searchOf[next] = this.#search;
        this.#from[next] = node;
        this.#reachedBy[next] = this.#edges[node]![i]!;
        if (other.has(next)) return next;
        this.frontier.push(next);
        this.width += this.#far[next]!.length;
      }
    }
    return undefined;
  }

  /** Returns the waits from a node back to the start of the search. */
  wayBack(end: number): Wait[] {
    const waits: Wait[] = [];
    for (let node = end; this.#from[node]! >= 0; node = this.#from[node]!) waits.push(this.#reachedBy[node]!);
    return waits;
  }
}

/**
 * Finds a shortest cycle through each seed. It searches from both ends and always advances the end with fewer edges, so
 * it never scans a wide wave.
 */
export function shortestCycles(
  seeds: readonly Wait[],
  outgoing: Map<EventId, Wait[]>,
  incoming: Map<EventId, Wait[]>,
): Wait[][] {
  const events = [...outgoing.keys()];
  const nodes = new Map(events.map((event, node) => [event, node]));
  const ahead = new Search([...outgoing.values()], (wait) => nodes.get(wait.on!)!);
  const behind = new Search(
    events.map((event) => incoming.get(event)!),
    (wait) => nodes.get(wait.gate.event)!,
  );
  return seeds.map((seed) => {
    if (seed.on === seed.gate.event) return [seed];
    ahead.start(nodes.get(seed.on!)!);
    behind.start(nodes.get(seed.gate.event)!);
    let meeting: number | undefined;
    while (meeting === undefined) meeting = ahead.width <= behind.width ? ahead.advance(behind) : behind.advance(ahead);
    return [seed, ...ahead.wayBack(meeting).reverse(), ...behind.wayBack(meeting)];
  });
}
