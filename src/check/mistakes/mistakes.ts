import { deployerOfStack } from '../../deployers/index.ts';
import { distinct, groupBy } from '../../model/collections.ts';
import type { Graph, Phase } from '../../model/graph.ts';
import type { Note } from '../../model/need.ts';
import { nameOf } from '../../model/object.ts';
import { stacksByObject, type Stack } from '../../model/stack.ts';
import { headline } from '../findings/describe.ts';
import type { Finding } from '../findings/finding.ts';
import { signatureOf } from '../phases/symptoms.ts';
import { brokenSources } from './broken-sources.ts';
import { missingReferences } from './missing-references.ts';
import { missingTemplates } from './missing-templates.ts';
import type { LoadedTree, Mistake, LoadedRevision } from './mistake.ts';

/**
 * Finds the names and paths that lead nowhere, and the builds that fail. One revision alone cannot show that a cluster
 * has nothing more than its files, so only a mistake that a change brings in is known.
 */
export function mistakesIn(tree: LoadedTree, all: readonly LoadedTree[], before?: LoadedRevision): Mistake[] {
  const now = { tree, all };
  return [
    ...brokenSources(tree, now, before),
    ...missingReferences(tree, now, before),
    ...missingTemplates(tree, now, before),
  ];
}

interface FindingContext {
  readonly root: Stack;
  readonly phase: Phase;
  readonly graph: Graph;
  readonly isReview: boolean;
}

/** A known mistake is a deadlock, since no retry heals it. Any other is advice. */
export function mistakeFindings(mistakes: readonly Mistake[], context: FindingContext): Finding[] {
  const { root, phase, graph, isReview } = context;
  const causes = groupBy(mistakes, ({ code, cause, origin, guess, wasThere }) =>
    [code, cause, code === 'build-failed' || code === 'missing-path' ? origin.file : '', guess?.claim, wasThere].join(
      '|',
    ),
  );
  return [...causes.values()].map((alike): Finding => {
    const { code, object, outcome, cause, origin, because, imposedBy = 'author', help, guess, wasThere } = alike[0]!;
    const kind = guess ? 'unproven' : 'deadlock';
    const objects = distinct(alike.map((one) => one.object));
    const text = `${nameOf(object)} ${outcome}: ${cause}`;
    const event = graph.events.findIndex((one) => one.object === object);
    return {
      phase,
      kind,
      code,
      message: headline(phase, kind, deployerOfStack(root, stacksByObject(root).get(object) ?? root).name),
      chain: [{ object, event: 'ready', text, because, imposedBy, origin, objects: [object] }],
      isLoop: false,
      objects,
      needers: objects,
      needed: [],
      signatures: alike.map((one) => `${signatureOf(phase, one.object, undefined)} ${one.signature}`),
      graph,
      events: event < 0 ? [] : [event],
      help,
      guess,
      change: isReview ? (wasThere ? 'unchanged' : 'new') : undefined,
    };
  });
}

/** Drops the notes that take an object to be there although a known mistake says that it is not. */
export function withoutRefuted(assumed: readonly Note[], mistakes: readonly Mistake[] = []): Note[] {
  const known = mistakes.filter(({ guess }) => !guess);
  return assumed.filter(
    ({ code, object, origin }) =>
      code !== 'external-object' || !known.some((one) => one.object === object && one.origin.line === origin?.line),
  );
}
