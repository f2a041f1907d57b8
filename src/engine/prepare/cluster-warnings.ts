import { snapshotFindings } from '../../check/check.ts';
import { CRD } from '../../kube/crd.ts';
import { INGRESS, INGRESS_CLASS, TOPOLOGY_BINDINGS } from '../../kube/snapshot/records.ts';
import { describeUnseen, Snapshot } from '../../kube/snapshot/snapshot.ts';
import { CLAIM, STORAGE_CLASS } from '../../kube/volumes.ts';
import { distinct } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
import { DEFAULT_SETTINGS } from '../../model/settings.ts';
import { findNeeds } from '../../needs/find-needs.ts';
import type { NeedByName } from '../../needs/builder/needs-builder.ts';
import { treeOf } from '../../revision/revision.ts';
import type { Clients } from '../clients/clients.ts';
import { takeSnapshot } from '../clients/take-snapshot.ts';
import type { PreparedRun, Warning } from './prepared-run.ts';

/** To judge an object of the first type, or a reference to one, these are read too. */
const ALSO_READ: Readonly<Record<string, readonly string[]>> = {
  [INGRESS]: [INGRESS_CLASS],
  [CLAIM]: [STORAGE_CLASS],
  [STORAGE_CLASS]: ['PersistentVolume'],
  ...Object.fromEntries(TOPOLOGY_BINDINGS.map((type) => [type, ['Node']])),
};

/**
 * Takes a snapshot of what bears on a revision, and returns what `check --snapshot` finds with it. It only warns, since
 * what is missing may be made while the run waits.
 */
export async function clusterWarnings({ cluster, clock, rules }: Clients, prepared: PreparedRun): Promise<Warning[]> {
  const { id, revision, ledger, operation } = prepared;
  const options = { rules: [...rules, ...revision.rules], settings: DEFAULT_SETTINGS, order: revision.order };
  const objects = revision.entries.filter(({ tombstone }) => !tombstone).map(({ object }) => object);
  const references: NeedByName[] = [];
  findNeeds(objects, { ...options, onMissing: (reference) => reference.doubt ?? references.push(reference) });
  const homes = [...objects.map(({ home }) => home), ...references.flatMap(({ namespace }) => namespace || [])];
  const named = [...objects, ...references].map(({ type }) => type);
  const types = new Set([...named, ...named.flatMap((type) => ALSO_READ[type] ?? []), 'ResourceQuota', 'LimitRange']);
  // A cluster's CRDs can take a hundred megabytes, and the dry run has the API server judge a change to one.
  types.delete(CRD);

  const namespaces = distinct(homes);
  const data = await takeSnapshot(cluster, {
    clock,
    scopeOf: (type) => (!types.has(type) ? undefined : type === INGRESS ? {} : { namespaces }),
    fallbackNamespaces: namespaces,
  });
  const snapshot = new Snapshot(data, 'cluster');
  const before = operation === 'install' ? undefined : ledger && treeOf(id, ledger.revision.entries, () => true);
  const root = treeOf(id, revision.entries, ({ tombstone }) => !tombstone);
  // A followed Application or the like is never written, so the cluster needs neither its kind nor its namespace.
  const followed = new Set(revision.entries.filter(({ virtual }) => virtual).map(({ object }) => object.key));
  const isFollowed = ({ key }: KubeObject): boolean => followed.has(key);
  // The run has its own warning of stranded finalizers, for which it lists more kinds.
  const findings = snapshotFindings(root, { ...options, snapshot, before }).filter(
    ({ code, needers }) => code !== 'finalizer-stranded' && !(needers.length > 0 && needers.every(isFollowed)),
  );
  const warnings = findings.map(({ chain, isLoop, guess }) => ({
    message: `As the cluster is now, this ${guess ? 'may not' : 'cannot'} finish.${guess ? ` ${guess.claim}` : ''}`,
    chain,
    isLoop,
  }));

  const unknown = references.filter(
    ({ subject: { cluster, home }, type, name, namespace = home }) =>
      type !== 'Namespace' && snapshot.has({ cluster, type, name, home: namespace }) === undefined,
  );
  const unseen = data.unseen.filter(
    ({ kind, why }) => why !== 'not-asked' && unknown.some(({ type }) => type === kind),
  );
  if (unseen.length === 0) return warnings;
  const message = `What the input refers to is taken to be there, since it could not list ${listed(unseen.map(describeUnseen))}.`;
  return [...warnings, { message }];
}
