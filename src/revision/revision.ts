import type { Operation } from '../deployers/contract/deployer.ts';
import type { ChartRelease } from '../model/chart-release.ts';
import { cached, groupBy } from '../model/collections.ts';
import { toJsonText } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Stack, StackId } from '../model/stack.ts';
import type { Rule } from '../needs/rules/rule.ts';
import { digestedMetadataOf, type CompositionMetadata } from './composition.ts';
import { digestOf } from './digest.ts';
import { isUnrendered, type Entry } from './entry.ts';

export type OrderMode = 'declared' | 'needs';

/** The desired state of a stack. */
export interface Desired {
  readonly entries: readonly Entry[];
  readonly rules: readonly Rule[];
  readonly order: OrderMode;
  /** Gives overrides their `composition`, and the objects their default Eno annotations. */
  readonly composition?: CompositionMetadata;
  /** The charts that were rendered. They are not in the digest, so only a change of objects makes a revision. */
  readonly releases?: readonly ChartRelease[];
  /** What it holds of Secrets that were read to render it, for masking. */
  readonly secretTexts?: readonly string[];
}

/** A desired state as the ledger records it, with the tombstones and their rules added. */
export interface Revision extends Desired {
  readonly number: number;
  /** The digest of the desired state. The same input gives the same revision. */
  readonly digest: string;
  readonly operation: Exclude<Operation, 'delete'>;
}

const bodyDigests = new WeakMap<object, string>();

export function bodyDigestOf({ body }: KubeObject): string {
  return cached(bodyDigests, body, () => digestOf(toJsonText(body)));
}

export function digestOfDesired({ entries, rules, order, composition }: Desired): string {
  const lines = entries.map((entry) => {
    const { object, parent, virtual, opens, ensured } = entry;
    const line = [bodyDigestOf(object), object.cluster, object.home, parent, virtual, opens, ensured].join();
    return isUnrendered(entry) ? `${line},unrendered` : line;
  });
  const metadata = digestedMetadataOf(composition, entries);
  return digestOf(JSON.stringify([lines, rules.map((rule) => ({ ...rule, origin: undefined })), order, ...metadata]));
}

export function desiredIn({ entries, rules, order, composition, releases, secretTexts }: Revision): Desired {
  return {
    entries: entries
      .filter(({ tombstone }) => !tombstone)
      .map((entry) => ({ ...entry, existed: undefined, run: undefined })),
    rules: rules.filter(({ source }) => source !== 'former'),
    order,
    composition,
    releases,
    secretTexts,
  };
}

/** Returns the chosen entries as a tree of stacks. An entry whose parent is not chosen goes in the root. */
export function treeOf(id: StackId, entries: readonly Entry[], isChosen: (entry: Entry) => boolean): Stack {
  const byParent = groupBy(entries.filter(isChosen), ({ parent }) => {
    const owner = parent === undefined ? undefined : entries[parent];
    return owner?.opens && isChosen(owner) ? owner : undefined;
  });
  const build = (owner: Entry | undefined): Stack => {
    const members = byParent.get(owner) ?? [];
    return {
      name: owner?.object.name ?? id.name,
      namespace: id.namespace,
      deployer: 'tideway',
      owner: owner?.object,
      objects: members.map(({ object }) => object),
      children: members.filter(({ opens }) => opens).map(build),
    };
  };
  return build(undefined);
}
